"""Every change can be seen and undone, and takes nothing else with it."""

from selenium.webdriver import ActionChains, Keys


def past(server, user):
    """Such as "heat", "heat -" for a dismissal, and "heat cosy" for a tag."""

    def word(entry):
        return entry.get("tag") or ("" if entry["weight"] else "-")

    rows = server.get("history", user=user, k=1000)["entries"]
    return [f"{row['item_id']} {word(row['entry'])}".strip() for row in rows]


def test_changes_are_stored_once_and_undone_in_turn(page, server, user):
    page.open(server, f"user={user}")
    saved = page.items[0]
    clicks = ActionChains(page.driver, duration=0).move_to_element(page.control("Save"))
    # The pause lets the next row slide under the pointer.
    clicks.click().pause(0.3).click().perform()
    page.settle()
    assert past(server, user) == [saved, "alien"] and page.items == server.listed(user)

    dismissed = page.items[0]
    page.click("Dismiss")
    tagged = page.items[0]
    page.click("Tag")
    page.press("cosy, rainy day,, Cosy", Keys.ENTER)
    assert page.text("#said").endswith(f"as cosy and rainy day. It is now one of {user}'s items.")
    earlier = [f"{dismissed} -", saved, "alien"]
    assert past(server, user) == [f"{tagged} cosy", f"{tagged} rainy day", *earlier]

    page.click("Undo")
    assert past(server, user) == earlier
    ActionChains(page.driver).key_down(Keys.CONTROL).send_keys("z").key_up(Keys.CONTROL).perform()
    page.settle()
    assert past(server, user) == [saved, "alien"] and page.items[0] == dismissed


def test_the_whole_history_can_be_read_and_each_entry_removed(page, server, user):
    plays = [{"event": "play", "timestamp": f"2024-05-15T12:{n:02}:00Z"} for n in range(50)]
    server.post("history", user=user, item="moon", add=plays)
    late = [{"weight": 0}, {"tag": "slow"}, {"tag": "long"}]
    late = [entry | {"timestamp": "2025-01-15T12:00:00Z"} for entry in late]
    server.post("history", user=user, item="heat", add=late)
    whole = past(server, user)

    page.open(server, f"user={user}")
    page.click("See all 54 entries")
    assert page.items == ["heat"] + ["moon"] * 47
    assert {"dismissal×", "slow×", "long×", "play"} == set(page.texts("#list .chip"))
    assert "Jan 2025" in page.texts("#list time")[0]
    page.click("Remove the tag slow")
    assert past(server, user) == [entry for entry in whole if entry != "heat slow"]
    page.click("Older")
    assert page.items == ["moon"] * 2 + ["alien"]
    page.click("Remove the play")
    assert past(server, user).count("moon") == 49
    page.click("Undo")
    page.click("Undo")
    assert past(server, user) == whole


def test_bringing_back_in_more_like_reaches_the_users_own_list(page, server, user):
    page.open(server, f"user={user}&similar=alien")
    film = page.items[0]
    page.click("Dismiss")
    assert page.texts("#list .badge") == ["dismissed"] and film not in server.listed(user)
    page.click("Bring back")
    assert page.texts("#list .badge") == [] and film in server.listed(user)


def test_undo_in_a_stale_tab_spares_a_save_made_elsewhere(page, server, user):
    page.open(server, f"user={user}")
    film = page.items[0]
    page.click("Dismiss")
    server.save(user, film)
    page.click("Undo")
    assert sorted(past(server, user)) == sorted([film, "alien"])


def test_undo_brings_back_an_item_that_left_with_its_last_save(page, server, user):
    doomed = f"doomed-{user}"
    server.save(user, doomed, title="Doomed")
    page.open(server, f"user={user}&view=history")
    page.click("Remove the save from Doomed")
    page.click("Undo")
    assert "Doomed" in page.texts("#list h2")


def test_a_deleted_item_stays_deleted(page, server, user):
    page.open(server, f"user={user}&rows=70")
    film = next(item for item in reversed(page.items) if item not in ("markup", "a1", "a2", "a3"))
    server.delete("items", item=film)
    page.click("Dismiss", f'[data-item="{film}"]')
    page.says("#said", "It may have been deleted. Nothing was changed.")
    page.settle()
    assert film not in page.items and server.post("marks", items=[film])["items"] == []
