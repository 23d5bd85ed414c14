#pragma once

#include <string>
#include <vector>

namespace ds4 {

struct Gpu {
  std::string name;
  std::string plugin;
  bool integrated = false;
  size_t total = 0;
  size_t free = 0;
};

struct Hardware {
  int cores = 0;
  std::vector<std::string> plugins;
  std::vector<Gpu> gpus;
  std::string errors;
};

Hardware LoadPlugins(const std::string& folder);
std::string ExplainPlugin(const std::string& path);

}  // namespace ds4
