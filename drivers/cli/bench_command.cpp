#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/output.hpp"

namespace pinnfleet::cli {
namespace {

// A private folder that goes with its owner.
class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot create " + path_);
    }
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] std::filesystem::path path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "pinnfleet-XXXXXX";
};

}  // namespace

ExitCode bench_command(const CommonArguments& common) {
  const std::unique_ptr<Backend> backend = common.open_backend();
  const ScratchFolder scratch;
  std::vector<Throughput> figures;
  const auto open = [&] {
    return open_device(DeviceRequest::parse(common.device, common.math), common.threads).backend;
  };
  run_benchmarks(open, common.threads, scratch.path() / "job", [&](const Throughput& figure) {
    figures.push_back(figure);
    if (common.json) return;
    const std::string share =
        figure.share_of_peak > 0 ? fmt::format("{:4.0f}% of the peak", 100 * figure.share_of_peak) : "";
    fmt::print("{:40}{:12.0f} {:12}{}\n", figure.name, figure.rate, figure.unit, share);
    std::fflush(stdout);
  });
  if (common.json) print_throughput_json(backend->info(), figures);
  return exit_finished;
}

}  // namespace pinnfleet::cli
