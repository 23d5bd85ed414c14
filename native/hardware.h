#pragma once

#include <string>
#include <vector>

namespace ds4 {

struct Hardware {
  int cores = 0;
  std::vector<std::string> plugins;
  std::vector<std::string> gpus;
};

Hardware LoadPlugins(const std::string& folder);
std::string ExplainPlugin(const std::string& path);

}  // namespace ds4
