// The addon's entry point. It implements `Library` of ds4.d.ts.
#include <napi.h>

#include "engine.h"
#include "hardware.h"
#include "model.h"
#include "task.h"

namespace ds4 {
namespace {

std::string ToString(Napi::Value value) { return value.As<Napi::String>(); }

LoadOptions ToLoadOptions(Napi::Value value) {
  const auto given = value.As<Napi::Object>();
  const auto number = [&](const char* name) { return given.Get(name).As<Napi::Number>(); };
  const auto optional = [&](const char* name) {
    return given.Get(name).IsUndefined() ? std::nullopt : std::optional(number(name).Int32Value());
  };
  return {ToString(given.Get("path")), number("contextSize"), number("batchSize"),        number("threads"),
          number("rollbackLimit"),     optional("gpuLayers"), optional("cpuExpertLayers")};
}

Napi::Value ToValue(Napi::Env env, const std::string& string) { return Napi::String::New(env, string); }

Napi::Value ToValue(Napi::Env env, const Gpu& gpu) {
  Napi::Object result = Napi::Object::New(env);
  result["name"] = gpu.name;
  result["plugin"] = gpu.plugin;
  result["integrated"] = gpu.integrated;
  result["total"] = gpu.total;
  result["free"] = gpu.free;
  return result;
}

template <typename Item>
Napi::Array ToArray(Napi::Env env, const std::vector<Item>& items) {
  Napi::Array array = Napi::Array::New(env);
  for (const Item& item : items) array[array.Length()] = ToValue(env, item);
  return array;
}

Napi::Value LoadPluginsAsync(const Napi::CallbackInfo& info) {
  return RunTask(
      info.Env(), [folder = ToString(info[0])] { return LoadPlugins(folder); },
      [](Napi::Env env, const Hardware& hardware) {
        Napi::Object result = Napi::Object::New(env);
        result["cores"] = hardware.cores;
        result["plugins"] = ToArray(env, hardware.plugins);
        result["gpus"] = ToArray(env, hardware.gpus);
        result["errors"] = hardware.errors;
        return result;
      });
}

Napi::Value ExplainPluginAsync(const Napi::CallbackInfo& info) {
  return RunTask(
      info.Env(), [path = ToString(info[0])] { return ExplainPlugin(path); },
      [](Napi::Env env, const std::string& reason) { return Napi::String::New(env, reason); });
}

Napi::Value ReadMetadataAsync(const Napi::CallbackInfo& info) {
  return RunTask(
      info.Env(), [path = ToString(info[0])] { return ReadMetadata(path); },
      [](Napi::Env env, const Metadata& metadata) {
        Napi::Object result = Napi::Object::New(env);
        for (const auto& item : metadata) {
          std::visit([&](const auto& value) { result.Set(item.first, value); }, item.second);
        }
        return result;
      });
}

Napi::Value MeasureAsync(const Napi::CallbackInfo& info) {
  return RunTask(
      info.Env(), [options = ToLoadOptions(info[0])] { return Measure(options); },
      [](Napi::Env env, const Footprint& footprint) {
        Napi::Object result = Napi::Object::New(env);
        result["weights"] = footprint.weights;
        result["context"] = footprint.context;
        result["onGpus"] = footprint.on_gpus;
        result["freeOnGpus"] = footprint.free_on_gpus;
        return result;
      });
}

Napi::Value LoadAsync(const Napi::CallbackInfo& info) {
  const LoadOptions options = ToLoadOptions(info[0]);
  const auto progress =
      Napi::ThreadSafeFunction::New(info.Env(), info[1].As<Napi::Function>(), "progress", 0, 1);

  const auto load = [options, progress] {
    const std::shared_ptr<void> release(nullptr, [&](void*) { progress.Release(); });
    return std::make_shared<LoadedModel>(LoadModel(options, [&](float fraction) {
      progress.NonBlockingCall(
          [fraction](Napi::Env env, Napi::Function report) { report({Napi::Number::New(env, fraction)}); });
    }));
  };
  return RunTask(info.Env(), load, Engine::New);
}

Napi::Object Init(Napi::Env env, Napi::Object exports) {
  exports["build"] = std::string(llama_version()) + " " + ggml_commit();
  exports["loadPlugins"] = Napi::Function::New<LoadPluginsAsync>(env);
  exports["explainPlugin"] = Napi::Function::New<ExplainPluginAsync>(env);
  exports["readMetadata"] = Napi::Function::New<ReadMetadataAsync>(env);
  exports["measure"] = Napi::Function::New<MeasureAsync>(env);
  exports["load"] = Napi::Function::New<LoadAsync>(env);
  return exports;
}

}  // namespace

NODE_API_MODULE(ds4, Init)

}  // namespace ds4
