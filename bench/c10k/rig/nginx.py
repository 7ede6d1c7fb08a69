"""How Debian's nginx is run: one worker, in a temporary folder, as any user."""

# Without a master, the one process is the worker, so a signal reaches it and nothing outlives it.
# Every path is ours, because the built-in ones belong to root.
_FRAME = """
daemon off;
master_process off;
pid nginx.pid;
events { %s }
http {
  access_log off;
  keepalive_requests 1000000000;
  client_body_temp_path body;
  fastcgi_temp_path fastcgi;
  proxy_temp_path proxy;
  scgi_temp_path scgi;
  uwsgi_temp_path uwsgi;
%s
}
"""


def configuration(*, events: str, http: str) -> str:
    """A whole file, from the caller's own lines of those two blocks."""
    return _FRAME % (events, http)


CONFIGURATION = configuration(
    events="worker_connections 32768; multi_accept on;",
    http="""
  server_tokens off;
  keepalive_timeout 1h;
  server {
    listen {address}:{port} backlog=4096;
    location = /plaintext {
      default_type text/plain;
      return 200 "Hello, World!";
    }
  }
""",
)

COMMAND = ("nginx", "-p", ".", "-c", "nginx.conf", "-e", "stderr")
FILES = (("nginx.conf", CONFIGURATION),)

# Before 1.23.4 it leaves TLS 1.3 off unless it is asked.
TLS_CONFIGURATION = CONFIGURATION.replace(
    "backlog=4096;",
    """backlog=4096 ssl;
    ssl_protocols TLSv1.3;
    ssl_certificate site.crt;
    ssl_certificate_key site.key;""",
)
