// A depth-first search that remembers the states it has seen.
#include "explorer.hpp"

#include <algorithm>
#include <sstream>
#include <string_view>
#include <vector>

namespace model {
namespace {

/// Numbers states from 1, in the order of discovery. std::unordered_map would take most of the
/// time.
class state_numbers {
 public:
  /// The state's number, and whether it is new.
  std::pair<std::size_t, bool> find_or_add(word hash) {
    if (2 * count_ >= slots_.size()) grow();
    slot& found = slot_for(hash);
    if (found.number != 0) return {found.number, false};
    found = {.hash = hash, .number = ++count_};
    return {count_, true};
  }

 private:
  struct slot {
    word hash = 0;
    std::size_t number = 0;
  };

  slot& slot_for(word hash) {
    for (std::size_t at = hash;; ++at) {
      slot& tried = slots_[at & (slots_.size() - 1)];
      if (tried.number == 0 || tried.hash == hash) return tried;
    }
  }

  void grow() {
    for (const slot& each : std::exchange(slots_, std::vector<slot>(2 * slots_.size()))) {
      if (each.number != 0) slot_for(each.hash) = each;
    }
  }

  std::vector<slot> slots_ = std::vector<slot>(1024);
  std::size_t count_ = 0;
};

class search {
 public:
  search(machine& subject, const checks& wanted) : subject_(&subject), wanted_(&wanted) {}

  report run() {
    subject_->begin();
    arrive();
    while (!path_.empty() && subject_->violation() == nullptr) {
      if (!take_next_step(path_.back())) {
        leave();
      } else if (!arrive()) {
        subject_->undo(path_.back().thread);
      }
    }
    if (subject_->violation() != nullptr) report_.violation = describe_violation();
    return report_;
  }

 private:
  /// A state on the current path, and the step that was last taken from it.
  struct visit {
    std::size_t number = 0;
    std::size_t earliest_reached = 0;  // the lowest number that it is known to lead to
    unsigned thread = 0;
    unsigned thread_limit = 0;
    unsigned options_tried = 0;
    operation taken{};
    word before = 0;
    word after = 0;
  };

  bool take_next_step(visit& from) {
    for (; from.thread != from.thread_limit; ++from.thread, from.options_tried = 0) {
      const operation* next = subject_->next_operation(from.thread);
      if (next == nullptr || from.options_tried == next->options) continue;
      from.taken = *next;
      const word* cell = next->cell;
      if (cell != nullptr) from.before = *cell;
      subject_->step(from.thread, from.options_tried++);
      if (cell != nullptr) from.after = *cell;
      return true;
    }
    return false;
  }

  /// The threads to try from here, if any can move. A choice concerns no other thread, so nothing
  /// is lost by making it first.
  [[nodiscard]] std::optional<visit> plan(std::size_t number) const {
    visit planned{.number = number, .earliest_reached = number};
    for (unsigned thread = 0; thread != subject_->thread_count(); ++thread) {
      const operation* next = subject_->next_operation(thread);
      if (next == nullptr) continue;
      planned.thread_limit = thread + 1;
      if (next->cell == nullptr) {
        planned.thread = thread;
        break;
      }
    }
    return planned.thread_limit != 0 ? std::optional(planned) : std::nullopt;
  }

  /// Checks the machine's state. True if it is now the last of the path.
  bool arrive() {
    const auto [number, is_new] = numbers_.find_or_add(subject_->hash());
    if (!is_new) {
      note_that_path_reaches(number);
      return false;
    }
    report_.states = number;
    run_check(wanted_->always);
    const std::optional<visit> planned = plan(number);
    if (!planned) {
      ++report_.ends;
      run_check(wanted_->at_end);
    } else if (!subject_->without_trace(wanted_->in_bounds)) {
      ++report_.out_of_bounds;
    } else if (subject_->violation() == nullptr) {
      path_.push_back(*planned);
      return true;
    }
    last_safe_ = number;
    return false;
  }

  void run_check(const std::function<void()>& check) {
    subject_->without_trace([&] {
      check();
      return true;
    });
  }

  void note_that_path_reaches(std::size_t number) {
    path_.back().earliest_reached = std::min(path_.back().earliest_reached, number);
    if (number <= last_safe_) last_safe_ = report_.states;
  }

  // As in Tarjan's algorithm, a state that leads to no earlier one closes a strongly connected
  // component. It is a trap unless a way out has been found.
  void leave() {
    const visit left = path_.back();
    path_.pop_back();
    subject_->verify(left.number <= last_safe_ || left.earliest_reached < left.number,
                     "no schedule leads from here to an end");
    if (path_.empty()) return;
    note_that_path_reaches(left.earliest_reached);
    subject_->undo(path_.back().thread);
  }

  [[nodiscard]] std::string describe_violation() const {
    std::ostringstream text;
    text << "violation: " << subject_->violation() << ", after this schedule:\n";
    for (const visit& each : path_) {
      const std::string_view file = each.taken.where.file_name();
      text << "  " << subject_->name_of(each.thread) << ", " << file.substr(file.rfind('/') + 1)
           << ':' << each.taken.where.line() << ": " << each.taken.name << ' ';
      if (each.taken.cell == nullptr) {
        text << "= " << each.options_tried - 1 << '\n';
      } else if (each.before == each.after) {
        text << each.before << '\n';
      } else {
        text << each.before << " -> " << each.after << '\n';
      }
    }
    return text.str();
  }

  machine* subject_;
  const checks* wanted_;
  state_numbers numbers_;
  std::vector<visit> path_;
  /// Every state up to this number can reach an end. A later one can reach the path's last state,
  /// so when that is found to be safe, they all are.
  std::size_t last_safe_ = 0;
  report report_;
};

}  // namespace

report explore(machine& subject, const checks& wanted) {
  return search(subject, wanted).run();
}

}  // namespace model
