// Files, containers' limits, the pool of threads and the locks.
#include <atomic>
#include <fstream>
#include <random>
#include <thread>

#include "base/cgroup.hpp"
#include "base/lock.hpp"
#include "base/os.hpp"
#include "base/pool.hpp"
#include "check.hpp"
#include "eigenpca/pca.hpp"

using namespace eigenpca::detail;
namespace fs = std::filesystem;

namespace {

struct Folder {
  Folder() { fs::create_directory(path); }
  ~Folder() { fs::remove_all(path); }

  void put(const std::string& name, const std::string& text) const {
    fs::create_directories((path / name).parent_path());
    os::write_file(path / name, text);
  }
  std::string get(const std::string& name) const {
    std::string text;
    std::ifstream(path / name) >> text;
    return text;
  }
  auto size() const { return std::distance(fs::directory_iterator(path), {}); }

  const fs::path path =
      fs::temp_directory_path() / ("eigenpca-" + std::to_string(std::random_device()()));
};

}  // namespace

TEST(paths_are_utf8) {
  const Folder folder;
  const std::string name = "gr\xc3\xb6\xc3\x9f\x65-\xe6\xa8\xa1\xe5\x9e\x8b.epca";
  const std::string path = folder.path.u8string() + "/" + name;
  eigenpca::PCA().fit(Eigen::MatrixXd::Identity(3, 3).eval()).save(path);
  CHECK(fs::directory_iterator(folder.path)->path().filename().u8string() == name);
  CHECK(eigenpca::PCA::load(path).n_features() == 3);
  CHECK_THROWS(fs::filesystem_error, name, eigenpca::PCA::load(path + "x"));
}

TEST(saving_over_an_open_file_loses_nothing) {
  const Folder folder;
  folder.put("model", "old");
  std::ifstream reader(folder.path / "model");
#ifdef _WIN32
  CHECK_THROWS(fs::filesystem_error, "denied", folder.put("model", "new"));
  CHECK(folder.get("model") == "old" && folder.size() == 1);
#else
  folder.put("model", "new");
#endif
  std::string seen;
  reader >> seen;
  CHECK(seen == "old");
  reader.close();
  folder.put("model", "newer");
  CHECK(folder.get("model") == "newer" && folder.size() == 1);
}

TEST(the_lowest_limit_of_nested_control_groups_counts) {
  const Folder root;
  CHECK(std::isinf(group_limits(root.path.string()).bytes));
  root.put("proc/self/cgroup", "0::/job/step:1\n");
  root.put("sys/fs/cgroup/job/memory.max", "3000000\n");
  root.put("sys/fs/cgroup/job/cpu.max", "max 100000\n");
  CHECK(std::isinf(group_limits(root.path.string()).cpus));
  root.put("proc/self/cgroup", "0::/job/step\n");
  root.put("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.put("sys/fs/cgroup/job/step/cpu.max", "150000 100000\n");
  const GroupLimits limits = group_limits(root.path.string());
  CHECK(limits.bytes == 3e6 && limits.cpus == 1.5);
}

TEST(a_version_1_container_sees_its_group_at_the_top) {
  const Folder root;
  root.put("proc/self/cgroup", "5:pids:/docker/a\n4:memory:/docker/a\n3:cpuacct,cpu:/docker/a\n");
  root.put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000000\n");
  root.put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
  root.put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  CHECK(std::isinf(group_limits(root.path.string()).cpus));
  root.put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  const GroupLimits limits = group_limits(root.path.string());
  CHECK(limits.bytes == 5e6 && limits.cpus == 4);
}

TEST(the_pool_runs_its_threads_at_once) {
  for (int round = 0; round < 3; ++round) {
    std::atomic<int> arrived{0};
    std::atomic<int> helpers{0};
    run_with_helpers(3, [&](bool is_helper) {
      ++arrived;
      while (arrived < 4) std::this_thread::yield();
      helpers += is_helper ? 1 : 0;
    });
    CHECK(helpers == 3);
  }
}

TEST(threads_share_the_pool_and_a_recursive_lock) {
  ForkAwareMutex mutex;
  int done = 0;
  const auto call = [&] {
    for (int round = 0; round < 50; ++round) {
      std::atomic<int> next{0};
      run_with_helpers(2, [&](bool) {
        while (next++ < 10) {
          const std::scoped_lock outer(mutex);
          const bool was_nested = mutex.is_nested();
          const std::scoped_lock inner(mutex);
          done += !was_nested && mutex.is_nested() ? 1 : 0;
        }
      });
    }
  };
  std::thread other(call);
  call();
  other.join();
  CHECK(done == 1000);
}
