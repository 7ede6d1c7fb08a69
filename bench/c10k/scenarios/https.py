"""Races pinshard-echo's HTTPS against nginx's, on connections that are kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .. import options as option
from ..failure import Failure
from ..report import journal
from ..rig import nginx, servers, tls
from ..rig.lane import Load
from ..rig.servers import Server
from ..rig.track import DuelOptions, Track, TrackOptions, method, open_track
from . import http, standings

TARGETS = {"nginx": 1.1}
# The burst client offers nothing else.
TERMS = "TLSv1.3 with TLS_AES_256_GCM_SHA384"


@dataclass(frozen=True)
class Options(DuelOptions):
    connections: int = option.count("--connections", http.JUDGED_CONNECTIONS, "connections")


def _require_same_terms(track: Track, identity: tls.Identity, entrants: Sequence[Server]) -> None:
    for server in entrants:
        with track.serve(server) as running, running.blamed_if_dead():
            with identity.dial(running) as link:
                terms = f"{link.version()} with {(link.cipher() or 'none')[0]}"
        if terms != TERMS:
            raise Failure(f"{server.name} chooses {terms}, and the race is on {TERMS}")
    journal.line(f"Each server has the same P-256 certificate, and speaks {TERMS}.")


def run(options: Options) -> None:
    with open_track(TrackOptions(options.programs)) as track:
        track.require_open_files(options.connections)
        journal.line(f"{track.where()} {method(options.pairs, options.burst_seconds)}")
        journal.line(standings.LEGEND)
        identity = tls.Identity()
        ours = identity.given_to(track.pinshard("http"))
        files = (("nginx.conf", nginx.TLS_CONFIGURATION), *identity.files)
        rivals = list(filter(track.has, [replace(servers.PEERS["http"]["nginx"], files=files)]))
        _require_same_terms(track, identity, [ours, *rivals])

        journal.heading(f"GET /plaintext over TLS, {standings.connections(options.connections)}")
        load = Load(options.connections, http_pipeline=1, tls=True)
        outcome = track.race(options, ours, rivals, load)
        standings.show_rates(outcome)
        if options.connections == http.JUDGED_CONNECTIONS:
            standings.judge_rates(outcome, TARGETS)
