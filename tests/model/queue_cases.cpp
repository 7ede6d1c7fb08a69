// Runs the real queues: an owner, through its dealer, against thieves.
#include "cases.hpp"
#include "platform.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

namespace model {
namespace {

using namespace pinshard::detail;

template <class Platform>
struct commons {
  explicit commons(std::size_t job_count) : jobs(job_count) {}

  job_exchange<Platform> exchange{1};
  std::vector<job> jobs;
};

template <class Platform>
class owner {
 public:
  owner(commons<Platform>& shared, std::string_view script)
      : dealer_(shared.exchange, 0, {}, doorbell_, ignored_counters),
        next_job_(shared.jobs.data()),
        script_(script) {}

  void run() {
    for (; !script_.empty(); script_.remove_prefix(1)) {
      forget_locals();
      if (script_.front() == '+') {
        dealer_.push(*next_job_++);
      } else if (job* taken = dealer_.take()) {
        start(taken);
      }
    }
  }

 private:
  doorbell doorbell_;
  job_dealer<Platform> dealer_;
  job* next_job_;
  std::string_view script_;
};

template <class Platform>
class thief {
 public:
  thief(job_queue<Platform>& victim, unsigned attempts) : victim_(&victim), attempts_(attempts) {}

  void run() {
    for (; attempts_ != 0; --attempts_) {
      forget_locals();
      std::array<job*, Platform::queue_capacity / 2> haul{};
      for (job* each : std::span(haul).first(victim_->take_half(haul))) start(each);
    }
  }

 private:
  job_queue<Platform>* victim_;
  unsigned attempts_;
};

template <class Platform>
report explore_on(const queue_case& given) {
  machine subject;
  const auto job_count = static_cast<std::size_t>(std::ranges::count(given.owner, '+'));
  auto& shared = subject.share<commons<Platform>>(job_count);
  subject.spawn<owner<Platform>>("owner", shared, given.owner);
  job_queue<Platform>& queue = shared.exchange.posts[0]->queue;
  for (unsigned i = 0; i != given.thieves; ++i) {
    subject.spawn<thief<Platform>>("thief " + std::to_string(i), queue, given.attempts);
  }

  const auto take_the_rest = [&] {
    verify(queue.head() <= queue.tail(), "the head has passed the tail");
    for (std::size_t left = queue.size(); left != 0; --left) start(queue.pop());
    for (job* taken = nullptr; shared.exchange.global.take_share({&taken, 1}, 1) != 0;) {
      start(taken);
    }
    for (const job& each : shared.jobs) verify(each.starts.unseen() != 0, "a job was lost");
  };
  return explore(subject, {.at_end = take_the_rest});
}

}  // namespace

report explore(const queue_case& given) {
  return given.capacity == 2 ? explore_on<platform<2>>(given) : explore_on<platform<4>>(given);
}

}  // namespace model
