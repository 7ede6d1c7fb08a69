// The chat's one page. Its room is in its address, as in /?room=lobby.
#pragma once

#include <string_view>

namespace chat {

inline constexpr std::string_view page = R"html(<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width">
<title>Chat</title>
<style>
  body { font: 1rem/1.5 system-ui; max-width: 40rem; margin: 2rem auto; padding: 0 1rem; }
  li { overflow-wrap: anywhere; }
</style>
<h1></h1>
<p role="status">Connecting</p>
<ul role="log"></ul>
<form>
  <label>Message <input maxlength="1000" autocomplete="off" required></label>
  <button disabled>Send</button>
</form>
<script type="module">
  const find = (selector) => document.querySelector(selector);
  const room = new URLSearchParams(location.search).get("room") || "lobby";
  find("h1").textContent = room;

  const server = location.origin.replace("http", "ws");
  const socket = new WebSocket(`${server}/rooms/${encodeURIComponent(room)}`);
  const show = (status) => {
    find("p").textContent = status;
    find("button").disabled = socket.readyState !== WebSocket.OPEN;
  };
  socket.onopen = () => show("Connected");
  socket.onclose = ({ code, reason }) => show(`Closed with ${code} ${reason}`);
  socket.onmessage = ({ data }) => {
    const item = document.createElement("li");
    item.textContent = data; // never innerHTML, since anybody wrote it
    find("ul").append(item);
    if (find("ul").childElementCount > 1000) find("li").remove();
    find("form").scrollIntoView();
  };
  find("form").onsubmit = (event) => {
    event.preventDefault();
    socket.send(find("input").value);
    find("form").reset();
  };
</script>
)html";

}  // namespace chat
