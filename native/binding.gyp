# Built by scripts/build/addon.ts, which defines addon_sources, system_includes and llama_libraries.
{
  "variables": {
    "warnings": ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow"],
    # The kernels must round alike wherever the compiler copies their code.
    "floats": ["-ffp-contract=off"],
  },
  "targets": [
    {
      "target_name": "ds4",
      "sources": ["<@(addon_sources)"],
      "libraries": ["<@(llama_libraries)", "-ldl"],
      "defines": ["NAPI_VERSION=9", "NAPI_CPP_EXCEPTIONS", "NODE_ADDON_API_CPP_EXCEPTIONS_ALL"],

      # Linux
      "cflags_cc!": ["-fno-exceptions", "-fno-rtti"],
      "cflags_cc": ["-std=c++17", "-fvisibility=hidden", "<@(floats)", "<@(system_includes)", "<@(warnings)", "-Werror"],
      "ldflags": ["-Wl,-rpath,'$$ORIGIN'"],

      # macOS. Warnings stay warnings: CI does not run Apple's compiler, so a user would meet them first.
      "xcode_settings": {
        "CLANG_CXX_LANGUAGE_STANDARD": "c++17",
        "GCC_ENABLE_CPP_EXCEPTIONS": "YES",
        "GCC_ENABLE_CPP_RTTI": "YES",
        "GCC_SYMBOLS_PRIVATE_EXTERN": "YES",
        "MACOSX_DEPLOYMENT_TARGET": "14.0",
        "OTHER_CPLUSPLUSFLAGS": ["<@(floats)", "<@(system_includes)"],
        "WARNING_CFLAGS": ["<@(warnings)"],
        "OTHER_LDFLAGS": ["-Wl,-rpath,@loader_path"],
      },
    },
  ],
}
