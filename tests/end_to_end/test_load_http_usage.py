"""`pinshard load` refuses a request that it cannot send, with one line and before it connects."""

import shlex

import pytest

from harness.programs import CLI

MISUSE = {
    "ftp://{server}": "is not a target",
    "http://{server} --insecure": "--insecure: this flag is only for a tls://",
    "ws://{server} --ca-file a.crt": "--ca-file: this flag is only for a tls://",
    "https://{server} --ca-file a.crt --insecure": "give only one of them",
    "ws://{server} --pipeline 2": "--pipeline: this flag is only for an HTTP target",
    "unix:a --unix-socket b": "leave out --unix-socket",
    "unix:a --source 127.0.0.1": "a Unix socket has no source address",
    "'http://a\r\nb/' --unix-socket a": "is not a target",
    "http://": "is not a target",
    "tcp://{server}/path": "is not a target",
    "http://me:secret@{server}": "give an Authorization header",
    "'http://{server}/a b'": "must be percent-encoded",
    "tcp://{server} --method GET": "--method: this flag is only for an HTTP target",
    "--header A:b tcp://{server}": "--header: this flag is only for",
    "tcp://{server} --body text": "--body: this flag is only for",
    "tcp://{server} --pipeline 1": "--pipeline: this flag is only for",
    "tcp://{server} --expect-status 200": "--expect-status: this flag is only for",
    "tcp://{server} --requests mix.txt": "--requests: this flag is only for",
    "http://{server} --method 'GET /'": "is not a method",
    "http://{server} --header 'A: b\r\nC: d' --header E:f": "has a line break",
    "http://{server} --header='A: b\n' --header E:f": "has a line break",
    "http://{server} --header nameless": "write NAME: VALUE",
    "http://{server} --header content-length:5": "leave content-length out",
    "http://{server} --body @missing": 'cannot read "missing": No such file',
    "http://{server} --body @.": 'cannot read ".": Is a directory',
    "http://{server} --body text --size 5": "give only one of them",
    "http://{server} --pipeline 0": "--pipeline: '0' is not a whole number from 1",
    "http://{server} --expect-status ok": "is not a list of statuses",
    "http://{server} --requests missing": 'cannot read "missing"',
    "http://{server} --requests mix.txt --method PUT": "leave out --method",
    "http://{server}/path --requests mix.txt": 'leave "/path" out',
}

BAD_FILES = {
    b"# Nothing yet.\n": "mix.txt has no request",
    b"GET /\r\n\r\n0 GET /\r\n": "mix.txt:3: the weight: '0' is not",
    b"GET items": 'mix.txt:1: the path "items" must start with /',
    b"GET /\nAccept: text/html": 'mix.txt:2: "Accept: text/html" is none of',
    b"header A: b": "mix.txt:1: a header must follow its request",
    b"GET /\nheader A: b\rC: d": "has a line break",
    b"PUT /\nbody a\nbody b": "mix.txt:3: a request has one body",
    b"PUT /\nbody @missing": 'mix.txt:2: cannot read "missing"',
    "GET /".encode("utf-16"): "save it as UTF-8",
}


@pytest.fixture
def complaint_about(python_server, launch, tmp_path):
    def run(words):
        peers = []
        server = f"127.0.0.1:{python_server(peers.append).port}"
        arguments = shlex.split(words.format(server=server))
        line = launch(CLI, "load", *arguments, cwd=tmp_path).expect_complaint(2)
        assert peers == []
        return line

    return run


@pytest.mark.parametrize("words", MISUSE)
def test_bad_usage_exits_2_with_one_line(complaint_about, words):
    assert MISUSE[words] in complaint_about(words)


@pytest.mark.parametrize("contents", BAD_FILES)
def test_a_fault_in_a_file_of_requests_is_placed(complaint_about, tmp_path, contents):
    (tmp_path / "mix.txt").write_bytes(contents)
    assert BAD_FILES[contents] in complaint_about("http://{server} --requests mix.txt")
