"""The harness itself: a turn really passes through Open WebUI and is stored by it."""


def test_a_users_turns_reach_llama_server_and_are_stored(each_webui, llama_server, start_tap):
    tap = start_tap(llama_server.url)
    each_webui.connect(tap.url)
    user = each_webui.add_user()
    assert user.models() == []
    each_webui.add_model("tiny", readers=[each_webui.add_group("staff", user)])

    first = user.chat("tiny", "One", params={"system": "Be brief."})
    second = user.chat("tiny", "Two", after=first, params={"max_tokens": 5})

    assert len(first.text().split()) == 16
    assert len(second.text().split()) == 5
    sent = [[message["content"].strip() for message in chat["messages"]] for chat in tap.chats()]
    assert sent == [["Be brief.", "One"], ["One", first.text().strip(), "Two"]]
    snapshot = user.get("/api/v1/chats/share/" + second.share().rsplit("/", 1)[1])
    assert second.id in snapshot["chat"]["history"]["messages"]
