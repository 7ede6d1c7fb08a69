"""The chat example in a real browser. What is checked there is in chat.js."""

from pathlib import Path

from harness.programs import CHAT


def test_two_pages_talk_in_text_that_stays_text_until_the_server_stops(launch, serve):
    server = serve(CHAT, "--shards", 2)
    browser = launch(
        "node", Path(__file__).with_name("chat.js"), f"http://127.0.0.1:{server.port}/"
    )
    browser.expect_log("ready for the server to stop")
    server.stop()
    browser.expect_exit(0)
