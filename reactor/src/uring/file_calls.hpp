// Turns a call on a file into a submission.
#pragma once

#include <pinshard/reactor/detail/file_call.hpp>

#include <fcntl.h>
#include <liburing.h>
#include <sys/stat.h>

namespace pinshard::detail::uring {

/// The kernel first tries a call on the submitting thread, and passes it to a worker if it would
/// block. For two calls it cannot tell: an open may ask a file server, and the last close of a
/// deleted file frees all of its blocks. Those go straight to a worker.
inline void prepare_file_call(io_uring_sqe& entry, const file_call& call) noexcept {
  const auto size = static_cast<unsigned>(call.bytes.size());
  switch (call.what) {
    case file_call::kind::open:
      io_uring_prep_openat2(&entry, call.descriptor, call.path, call.how);
      if ((call.how->flags & O_PATH) == 0) entry.flags |= IOSQE_ASYNC;
      break;
    case file_call::kind::status:
      io_uring_prep_statx(&entry, call.descriptor, "", AT_EMPTY_PATH, STATX_BASIC_STATS,
                          call.status);
      break;
    case file_call::kind::read:
      io_uring_prep_read(&entry, call.descriptor, call.bytes.data(), size, call.offset);
      break;
    case file_call::kind::write:
      io_uring_prep_write(&entry, call.descriptor, call.bytes.data(), size, call.offset);
      break;
    case file_call::kind::sync:
      io_uring_prep_fsync(&entry, call.descriptor, 0);
      break;
    case file_call::kind::close:
      io_uring_prep_close(&entry, call.descriptor);
      entry.flags |= IOSQE_ASYNC;
      break;
  }
}

}  // namespace pinshard::detail::uring
