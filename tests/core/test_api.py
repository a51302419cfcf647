from base64 import b64encode

import pytest


@pytest.mark.parametrize("position", ["soon", "%00", "1e999", "9" * 30])
def test_a_cursor_that_does_not_suit_the_list_is_refused(admin, position):
    cursor = b64encode(f"p={position}".encode()).decode()
    assert admin.get("items", cursor=cursor, expect=404)["detail"] == "Invalid cursor"


def test_a_name_that_no_database_could_hold_is_not_found(admin):
    assert admin.post("former-members/%00/purge", expect=404)["code"] == "not_found"
