// Runs the real program in a scratch folder.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <sstream>
#include <thread>
#include <utility>
#include <vector>

#include "tests/engine/scratch.hpp"

namespace pinnfleet {

struct Outcome {
  int code;  // the exit code, or minus the signal that ended the program
  std::string out;
  std::string err;
};

class Process {
 public:
  // The shell reads `arguments`, and runs `prelude` first.
  Process(const std::filesystem::path& folder, const std::string& arguments, const std::string& prelude = "true") {
    const std::string command = "cd '" + folder.string() + "' && " + prelude + " && exec '" PINNFLEET_PROGRAM "' >'" +
                                (streams_ / "out").string() + "' 2>'" + (streams_ / "err").string() + "' " + arguments;
    id_ = fork();
    if (id_ < 0) throw std::runtime_error("cannot fork");
    if (id_ == 0) _exit(execl("/bin/sh", "sh", "-c", command.c_str(), nullptr));
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    if (id_ > 0) stop(SIGKILL);
  }

  // Returns once standard error holds `text`; false after a minute without it.
  [[nodiscard]] bool await(const std::string& text) const {
    for (int tries = 0; tries < 60'000; ++tries) {
      if (contents_of(streams_ / "err").find(text) != std::string::npos) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return false;
  }

  Outcome wait() {
    int status = 0;
    waitpid(std::exchange(id_, 0), &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), contents_of(streams_ / "out"),
            contents_of(streams_ / "err")};
  }

  Outcome stop(int signal) {
    kill(id_, signal);
    return wait();
  }

 private:
  Scratch streams_;
  pid_t id_;
};

class ProgramTest : public testing::Test {
 protected:
  Outcome run(const std::string& arguments) const { return Process(scratch.path(), arguments).wait(); }

  // Standard output.
  std::string succeed(const std::string& arguments) const {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.code, 0) << arguments << '\n' << outcome.err;
    return outcome.out;
  }

  Scratch scratch;
};

// The rows below the header, for CSV that holds only numbers.
inline std::vector<std::vector<double>> numbers_in(const std::string& csv) {
  std::vector<std::vector<double>> rows;
  std::istringstream lines(csv.substr(csv.find('\n') + 1));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    rows.emplace_back();
    for (std::string field; std::getline(fields, field, ',');) rows.back().push_back(std::stod(field));
  }
  return rows;
}

}  // namespace pinnfleet
