// A store that puts its cache's reports in the log.
#pragma once

#include <pinshard/net/log.hpp>
#include <pinshard/sched/cache_store.hpp>

#include <string>
#include <utility>

namespace pinshard::detail {

class logging_store : public cache_store {
 public:
  /// `label` tells a reader of the log which store this is. It must hold no password.
  explicit logging_store(std::string label) noexcept : label_(std::move(label)) {}

  void report(store_news news, const error& cause) final {
    switch (news) {
      case store_news::failing:
        log_warning("the cache store {} is failing, so this process loads for itself: {}", label_,
                    cause);
        break;
      case store_news::recovered:
        log_info("the cache store {} works again", label_);
        break;
      case store_news::bad_record:
        log_warning("the cache store {} has a bad record, which will be replaced: {}", label_,
                    cause);
        break;
      case store_news::bad_value:
        log_warning("a value is not shared through the cache store {}: {}", label_, cause);
        break;
      case store_news::lost_lease:
        log_warning("a load lost its lease in the cache store {}, so its value is not kept: {}",
                    label_, cause);
        break;
    }
  }

 private:
  std::string label_;
};

}  // namespace pinshard::detail
