"""Socket activation, the notices that systemd waits for, and the manual's sample units."""

import re
import signal
import socket
from contextlib import suppress
from pathlib import Path

from harness.clients import echoes, has_input
from harness.programs import CHECKOUT, ECHO, SAMPLE_APP
from harness.succession import activated_with, open_files_of
from harness.waiting import PATIENCE_S, wait_until

RELOADING = "RELOADING=1\nMONOTONIC_USEC="


def expect_handover(manager, servers):
    old, new = servers.pids[-2:]
    assert manager.next_from(old).startswith(RELOADING)
    assert manager.next_from(old) == f"MAINPID={new}\nREADY=1"


def test_the_service_manager_hears_of_each_step(serve, lineage, deploy, manager):
    server = serve(deploy(), env=manager.environment)
    assert manager.next_from(server.pid) == "READY=1"
    deploy("exit 1")
    server.send_signal(signal.SIGUSR2)
    assert manager.next_from(server.pid).startswith(RELOADING)
    assert manager.next_from(server.pid) == "READY=1"

    deploy()
    servers = lineage(server)
    servers.restart()
    expect_handover(manager, servers)
    servers.await_predecessors()
    assert not has_input(manager.socket)
    servers.stop()
    assert manager.next_from(servers.pids[-1]) == "STOPPING=1"


def test_an_activated_socket_in_the_way_of_listen_is_named(launch_server, open_listener):
    listener = open_listener()
    port = listener.getsockname()[1]
    server = launch_server(ECHO, "--listen", f"0.0.0.0:{port}", **activated_with(listener))
    assert f"the inherited socket for 127.0.0.1:{port}" in server.expect_complaint(1)


def test_an_activated_socket_is_served_and_passed_on(
    launch_server, lineage, manager, open_listener
):
    # The tool takes the socket from us as it would from systemd, so no port has to be guessed.
    listener = open_listener()
    tool = ["systemd-socket-activate", f"--setenv=NOTIFY_SOCKET={manager.name}"]
    server = launch_server(ECHO, **activated_with(listener, through=tool))
    with socket.create_connection(listener.getsockname(), PATIENCE_S) as first_client:
        assert echoes(first_client)
    assert server.await_listening().port == listener.getsockname()[1]
    assert manager.next_from(server.pid) == "READY=1"
    servers = lineage(server)
    for _ in range(2):
        servers.restart()
        expect_handover(manager, servers)
    servers.await_predecessors()
    with server.connect() as client:
        assert echoes(client)


def test_a_first_start_is_ready_only_with_every_socket(
    launch_server, manager, open_listener, tmp_path
):
    gated, early = open_listener(), open_listener()
    flags = ["--second", f"127.0.0.1:{early.getsockname()[1]}", "--gate", tmp_path / "gate"]
    options = activated_with(gated, early)
    server = launch_server(SAMPLE_APP, *flags, env=manager.environment, **options)
    with socket.create_connection(early.getsockname(), PATIENCE_S) as client:
        assert echoes(client)
    assert not has_input(manager.socket, within_s=0.3)
    (tmp_path / "gate").touch()
    assert manager.next_from(server.pid) == "READY=1"


def fill_queue_of(manager):
    """Gives how many notices it took. The next sender then has to wait."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        count = 0
        with suppress(BlockingIOError):
            while sender.sendto(b"x", socket.MSG_DONTWAIT, manager.socket.getsockname()):
                count += 1
    return count


def is_sending_a_notice(pid):
    rows = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()[1:]]
    datagram = {f"socket:[{row[6]}]" for row in rows if int(row[4], 16) == socket.SOCK_DGRAM}
    return not datagram.isdisjoint(open_files_of(pid))


def test_a_stop_just_after_the_successors_report_ends_both(
    serve, lineage, deploy, manager, tmp_path
):
    server = serve(deploy(program=SAMPLE_APP), env=manager.environment)
    assert manager.next_from(server.pid) == "READY=1"
    deploy(f'echo "new process $$" >&2; exec "{SAMPLE_APP}" "$@" --gate "{tmp_path}/gate"')
    servers = lineage(server)
    server.send_signal(signal.SIGUSR2)
    assert manager.next_from(server.pid).startswith(RELOADING)
    servers.follow(int(server.expect_log(r"new process (\d+)\n")[1]))

    # That holds the old process between hearing the report and saying who has taken over.
    fillers = fill_queue_of(manager)
    (tmp_path / "gate").touch()
    wait_until(lambda: is_sending_a_notice(server.pid), lambda: server.log)
    server.send_signal(signal.SIGTERM)
    server.expect_log("the stop hook ended")
    for _ in range(fillers):
        manager.socket.recv(1)
    servers.await_all()


def test_an_inherited_descriptor_of_another_kind_is_named(launch):
    pass_on = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3</dev/null'
    line = launch("sh", "-c", pass_on, "sh", ECHO).expect_complaint(1)
    assert "descriptor 3: it is not a listening TCP or Unix socket" in line


def test_systemd_finds_no_fault_in_the_sample_units(launch, tmp_path):
    manual = (CHECKOUT / "docs/production.md").read_text()
    units = dict(re.findall(r"```ini\n# /etc/systemd/system/([\w.]+).*?\n(.*?)```", manual, re.S))
    assert sorted(units) == ["echo.service", "echo.socket"]
    for name, text in units.items():
        (tmp_path / name).write_text(text.replace("/usr/local/bin/pinshard-echo", str(ECHO)))
    check = launch("systemd-analyze", "verify", *(tmp_path / name for name in units))
    # An unknown key is only warned of, and so are faults in the machine's own units.
    assert not re.search(r"echo\.(service|socket)", check.expect_exit(0).log), check.log
