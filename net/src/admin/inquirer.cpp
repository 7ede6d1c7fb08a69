// Posts questions that own themselves, and polls for the answers.
#include "inquirer.hpp"

#include <pinshard/sched/time.hpp>

#include <algorithm>
#include <atomic>

namespace pinshard::detail::admin {

class inquirer::question final : public continuation {
 public:
  explicit question(std::function<void(shard&)> work) noexcept : work_(std::move(work)) {}

  static std::shared_ptr<question> put_to(shard& asked, std::function<void(shard&)> work) {
    auto made = std::make_shared<question>(std::move(work));
    made->self_ = made;
    asked.post_from_anywhere(*made);
    return made;
  }

  [[nodiscard]] bool answered() const noexcept { return answered_; }

 private:
  void run() noexcept override {
    const std::shared_ptr<question> last_use = std::move(self_);
    std::exchange(work_, nullptr)(shard::current());
    answered_ = true;
  }

  std::function<void(shard&)> work_;
  std::shared_ptr<question> self_;  // until it is answered
  std::atomic<bool> answered_ = false;
};

task<std::vector<bool>> inquirer::ask_all(std::function<void(shard&)> work) {
  const auto turn = co_await asking_.lock().or_fail();
  const time_point deadline = now() + patience;
  std::vector<bool> asked(shards_.size());
  std::vector<bool> done(shards_.size());
  for (;;) {
    for (std::size_t each = 0; each != shards_.size(); ++each) {
      if (last_[each] && !last_[each]->answered()) continue;
      done[each] = asked[each];
      if (!asked[each]) last_[each] = question::put_to(*shards_[each], work);
      asked[each] = true;
    }
    if (std::find(done.begin(), done.end(), false) == done.end() || now() >= deadline) break;
    co_await sleep_for(1ms).or_fail();
  }
  co_return done;
}

}  // namespace pinshard::detail::admin
