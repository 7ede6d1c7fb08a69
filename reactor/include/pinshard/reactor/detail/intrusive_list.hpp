// A doubly linked list whose links live in its elements, so that queueing never allocates.
#pragma once

#include <pinshard/reactor/detail/toolchain.hpp>

namespace pinshard::detail {

/// The links of one element. A type that is in several lists at once has one base for each Tag.
template <class Tag>
class list_node {
 public:
  list_node() = default;
  /// Links are not carried over: only an element that is in no list may be moved.
  list_node(list_node&& /*unlinked*/) noexcept {}
  list_node& operator=(list_node&&) = delete;
  ~list_node() = default;

  [[nodiscard]] bool linked() const noexcept { return next_ != nullptr; }

  /// Leaves whichever list this is in, if any.
  void unlink() noexcept {
    if (!linked()) return;
    previous_->next_ = next_;
    next_->previous_ = previous_;
    next_ = nullptr;
  }

  /// While it is in no list, a node can be part of a singly linked chain instead.
  void chain_to(list_node* other) noexcept { previous_ = other; }
  [[nodiscard]] list_node* chained_to() const noexcept { return previous_; }

 private:
  template <class, class>
  friend class intrusive_list;

  list_node* previous_ = nullptr;
  list_node* next_ = nullptr;
};

/// Owns none of its elements. For one thread at a time.
template <class T, class Tag = T>
class intrusive_list {
  using node = list_node<Tag>;

 public:
  intrusive_list() noexcept { clear(); }
  intrusive_list(intrusive_list&&) = delete;
  intrusive_list& operator=(intrusive_list&&) = delete;
  ~intrusive_list() = default;

  [[nodiscard]] bool empty() const noexcept { return ends_.next_ == &ends_; }
  [[nodiscard]] T& front() noexcept { return static_cast<T&>(*ends_.next_); }

  void push_back(T& element) noexcept { insert(element, *ends_.previous_, ends_); }
  void push_front(T& element) noexcept { insert(element, ends_, *ends_.next_); }

  T& pop_front() noexcept {
    node* first = ends_.next_;
    ends_.next_ = first->next_;
    first->next_->previous_ = &ends_;
    first->next_ = nullptr;
    return static_cast<T&>(*first);
  }

  /// Moves all of `other` to the end of this list.
  void splice_back(intrusive_list& other) noexcept {
    if (other.empty()) return;
    other.ends_.next_->previous_ = ends_.previous_;
    ends_.previous_->next_ = other.ends_.next_;
    other.ends_.previous_->next_ = &ends_;
    ends_.previous_ = other.ends_.previous_;
    other.clear();
  }

  /// `visit` may unlink or destroy the element that it is given, but no other.
  template <class Visitor>
  void for_each(Visitor visit) {
    for (node* at = ends_.next_; at != &ends_;) {
      node* following = at->next_;
      visit(static_cast<T&>(*at));
      at = following;
    }
  }

 private:
  static void insert(node& added, node& before, node& after) noexcept {
    added.previous_ = &before;
    added.next_ = &after;
    before.next_ = after.previous_ = &added;
  }

  void clear() noexcept { ends_.previous_ = ends_.next_ = &ends_; }

  node ends_;
};

}  // namespace pinshard::detail
