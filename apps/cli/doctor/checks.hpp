// Every check, by the file that holds it.
#pragma once

#include "finding.hpp"
#include "machine.hpp"
#include "trial.hpp"

namespace doctor {

// kernel.cpp
finding check_server(const trials& tried);
finding check_kernel(const machine& host);
finding check_io_uring(const machine& host, const trials& tried);
finding check_ring_features(const trials& tried);
finding check_seccomp(const machine& host, const trials& tried);

// limits.cpp
finding check_open_files(const machine& host, const trials& tried, std::uint64_t connections);
finding check_system_files(const machine& host, std::uint64_t connections);
finding check_locked_memory(const trials& tried);
finding check_backlog(const machine& host);
finding check_port_range(const machine& host, std::uint64_t connections);
fix raise_locked_memory(const trials& tried);

// quota.cpp
finding check_cpu_quota(const machine& host);

// cpus.cpp
finding check_smt(const machine& host);
finding check_numa(const machine& host);
finding check_governor(const machine& host);
finding check_isolation(const machine& host);

// interrupts.cpp: one for each NIC.
findings check_interrupts(const machine& host);

// dpdk.cpp
finding check_huge_pages(const machine& host, const trials& tried);
finding check_dpdk_devices(const machine& host);

}  // namespace doctor
