"""Files as shops, book sites and other recommenders write them."""

import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import folkwalk as fw
from folkwalk import read

PLACES = {"user": 0, "item": 1, "rating": 2}


def pairs(data):
    return data.saves.select("user_id", "item_id", "weight").rows()


def from_both(write, text):
    """The text as a file, and as a frame."""
    return read(write(text)), fw.Dataset(pl.read_csv(text.encode()))


@pytest.mark.parametrize("separator", ["\t", "|", "::"])
@pytest.mark.parametrize("closing", ['Mix 7"', 'The 7" Mix'])
def test_stray_quotes_are_kept(write, separator, closing):
    titles = ['"Unclosed', "Plain", closing, '"A" / "B"']
    text = "".join(f"u{n}{separator}{title}\n" for n, title in enumerate([*titles, '"a ""b"""']))
    data = read(write(text), columns={"user": 0, "item": 1})
    assert data.saves["item_id"].to_list() == [*titles, 'a "b"']


def test_stray_quotes_do_not_swallow_rows_of_csv(write, refusal):
    text = 'user,plays,item\nu,1,"Unclosed\nv,1,Plain\nw,1,Mix 7"\n'
    assert "line 2: a quote opens" in refusal(write(text))


def test_a_bad_byte_is_named_and_changes_no_other_row(write, refusal):
    assert "line 3: these bytes" in refusal(write("user,item\nnoé,x\nu,".encode() + b"th\xe9\n"))
    assert "line 2: these bytes" in refusal(write(b"user,item\nu,\x81\n"))
    assert "line 2: these bytes" in refusal(write("user,item\nu,x".encode("utf-16") + b"\0\xd8"))


def test_a_declared_charset_holds(write):
    text = """<!DOCTYPE NETSCAPE-Bookmark-file-1>
<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=koi8-r">
<DT><A HREF="http://x" TAGS="книги">X</A>"""
    assert read(write(text.encode("koi8-r"), "u.html")).tags["tag"].to_list() == ["книги"]


def test_a_frames_rating_and_datetime_count(write):
    file, frame = from_both(write, "user_id,item_id,rating,datetime\nu,a,1,2024-01-02\nu,b,5,\n")
    assert frame.saves.equals(file.saves) and "timestamp" in frame.saves
    assert pairs(frame) == [("u", "a", 0), ("u", "b", 5)]


@pytest.mark.parametrize("blank", [0, -1])
def test_unrated_is_a_plain_save(write, blank):
    rows = [f"u,{item},{rating}" for item, rating in zip("abcd", (blank, 1, 9, blank), strict=True)]
    for data in from_both(write, "\n".join(["user_id,item_id,rating", *rows])):
        assert data.saves["weight"].to_list() == [1, 0, 9, 1]
        later = fw.Dataset({"user_id": ["v"], "item_id": ["a"], "rating": [blank]})
        assert pairs(data.edited(add=later))[-1] == ("v", "a", 1)


@pytest.mark.parametrize("count", [10, 2000])
def test_one_rating_does_not_change_the_scale(write, refusal, count):
    text = "user_id,item_id,rating\n" + "".join(f"u,{n},{n % 5 + 1}\n" for n in range(count))
    for stray in (6, 45, -3, 900):
        assert f"line {count + 2}: rating is" in refusal(write(f"{text}v,0,{stray}\n"))
        with pytest.raises(fw.FolkwalkError, match=f"row {count + 1}: rating is"):
            fw.Dataset(pl.read_csv(f"{text}v,0,{stray}\n".encode()))
    for data in (*from_both(write, f"{text}v,0,-1\n"), read(write(f"{text}v,0,6"), min_weight=3)):
        assert (data.saves["weight"] == 0).sum() == 2 * count // 5


def test_the_latest_rating_stands(write):
    data = read(write("user,item,stars,date\nu,a,1,2024-09-01\nu,a,5,2024-02-01\nv,a,4,\nu,b,4,\n"))
    assert fw.fit(data, fw.Popular()).recommend("u", include_seen=True)["item_id"].to_list() == [
        "b"
    ]


def test_kinds_and_their_values(write):
    rows = "u,a,RATING,9\nu,b,RATING,2\nu,c,Watch,long\nu,d,dislike,\n"
    rows += "u,e,RemoveFromCart,1\nu,,search,\n"
    data = read(write("USER_ID,ITEM_ID,EVENT_TYPE,EVENT_VALUE\n" + rows))
    assert [row[1:] for row in pairs(data)] == [("a", 9), ("b", 0), ("c", 1), ("d", 0)]
    assert "events with no item left out: 1" in data.notes[0]


def test_the_headlines_of_reviews_are_no_titles(write):
    rows = "u,a,5,Superb\nv,a,4,Fine\nu,b,4,Leaks a bit\n"
    for data in from_both(write, "user_id,item_id,rating,title\n" + rows):
        assert data.items.is_empty()
    rows = "u,a,Jug\nv,a,Jug\nw,a,A jug\nu,d,Egg cup\nv,d,egg\xa0cup\nu,b,Mine\nv,b,Ours\nu,c,Cup\n"
    for data in from_both(write, "user_id,item_id,title\n" + rows):
        assert data.items.rows() == [("a", "Jug"), ("c", "Cup"), ("d", "Egg cup")]


@pytest.mark.parametrize("header", ["user_id:token\titem_id:token\trating:float", "wer\twas\twie"])
def test_a_header_is_never_a_user(write, header):
    path = write(f"{header}\n1\t7\t5\n2\t7\t4\n", "a.inter")
    assert read(path, columns={"user": 0, "item": 1}).user_ids.series.to_list() == ["1", "2"]


@pytest.mark.parametrize(
    "header", ["user_id:token,item_id:token,rating:float", "reviewerID,asin,overall"]
)
def test_other_recommenders_columns(write, header):
    assert pairs(read(write(f"{header}\nu,x,4\n"))) == [("u", "x", 4)]


def test_columns_for_one_file(write, refusal):
    paths = write("1\t7\t5\n", "a.tsv"), write("7|Seven\n", "b.txt")
    assert "FILE:item=0" in refusal(*paths, columns={"user": 0, "item": 1})
    data = read(*paths, columns=PLACES | {"b.txt": {"item": 0, "title": 1}})
    assert (pairs(data), data.items.rows()) == ([("1", "7", 5)], [("7", "Seven")])
    assert '"c.txt"' in refusal(paths[0], columns=PLACES | {"c.txt": {"item": 0}})


def test_numbered_tags_and_a_second_id(write, refusal, tmp_path):
    write("user_id,book_id\nu,1\nu,2\n", "shelved.csv")
    write("book_id,shop_book_id,title\n1,2,One\n2,9,Two\n", "books.csv")
    write("shop_book_id,tag_id,count\n2,0,5\n9,1,5\n404,1,5\n", "book_tags.csv")
    write("tag_id,tag_name\n0,sea\n1,war\n", "tags.csv")
    assert read(tmp_path).tags.rows() == [(None, "1", "sea"), (None, "2", "war")]
    assert "FILE:item=0" in refusal(tmp_path, columns={"item": "shop_book_id"})


def test_a_catalogue_of_other_ids_is_refused(write, refusal):
    paths = write("user,item\nu,1\n"), write("item,title\nB1,Jug\n", "items.csv")
    assert "items.csv shares no item with the saves" in refusal(*paths)
    assert len(read(*paths, allow_partial=True).item_ids) == 2


def test_guests_and_returns_are_left_out_and_counted(write):
    rows = "1,K1,JUG,2,7.0\n2,K1,JUG,1,\nC3,K2,CUP,-1,7.0\n4,K2,CUP,3,8.0\n"
    rows += "5,K1,JUG,1,NULL\n6,K1,JUG,1,8.0"
    with pytest.warns(
        fw.FolkwalkWarning, match="quantities left out: 1; rows with no user left out: 2"
    ):
        data = read(write("InvoiceNo,StockCode,Description,Quantity,CustomerID\n" + rows))
    assert pairs(data) == [("7", "K1", 2), ("8", "K1", 1), ("8", "K2", 3)]
    assert data.items["title"].to_list() == ["JUG", "CUP"]


def test_a_session_stands_in_for_a_guest(write):
    for data in from_both(write, "user_id,item_id,session_id\n7,a,s1\n,b,s2\n,c,7\n,d,\n"):
        assert data.saves["user_id"].to_list() == ["7", "s2", "session:7"]
    assert pairs(read(write("session_id,item_id\n5,a\n"))) == [("5", "a", 1)]


def test_a_session_leaves_the_type_of_the_other_ids(tmp_path):
    frame = pl.DataFrame({"user_id": [7, 8, None], "item_id": [*"abb"], "session_id": [*"xyz"]})
    frame.write_parquet(tmp_path / "log.parquet")
    for data in (read(tmp_path / "log.parquet"), fw.Dataset(frame)):
        fw.fit(data, fw.Popular()).save(tmp_path / "a.fwalk")
        model = fw.load(tmp_path / "a.fwalk")
        assert model.recommend([7, 8]).select("user_id", "item_id").rows() == [(7, "b"), (8, "a")]
        assert model.recommend("z")["user_id"].to_list() == ["z"]


@pytest.mark.parametrize("guest", ["0", "Guest"])
def test_an_id_that_all_guests_share_is_no_user(write, guest):
    def users(header, counts):
        rows = [f"{user},p{n}\n" for user, count in counts.items() for n in range(count)]
        return read(write(header + "".join(rows))).user_ids.series.to_list()

    customers = dict.fromkeys("1234", 2)
    with pytest.warns(fw.FolkwalkWarning, match="for guests.*no user left out: 7"):
        assert users("customer_id,sku\n", {guest: 7} | customers) == [*"1234"]
    assert guest in users("customer_id,sku\n", {guest: 6} | customers)
    assert guest in users("user_id,item_id\n", {guest: 7} | customers)


@pytest.mark.parametrize(
    ("column", "counts", "does_not"),
    [
        ("label", "1", "0"),
        ("Label", "1.0", "-1.0"),
        ("clicked", "true", "false"),
        ("is_liked", "yes", "no"),
        ("status", "wc-completed", "wc-refunded"),
        ("Financial Status", "partially_refunded", "voided"),
        ("Cancelled at", "", "2024-01-01"),
        ("event", "cart_add", "cart_remove"),
        ("event", "view", "Product Removed from Wishlist"),
    ],
)
def test_a_row_that_shows_no_interest_is_left_out(write, column, counts, does_not):
    text = f"user_id,item_id,{column}\nu,a,{counts}\nu,b,{does_not}\n"
    for data in from_both(write, text):
        assert pairs(data) == [("u", "a", 1)]
        assert data.set_aside[0].endswith("left out: 1")


def test_a_label_does_not_overrule_a_rating_or_plays(write, refusal):
    for columns in ("rating,label", "weight,liked"):
        for data in from_both(write, f"user_id,item_id,{columns}\nu,a,4,0\n"):
            assert pairs(data) == [("u", "a", 4)]
    assert "not clicked" in refusal(write("user,item,label\nu,a,0\nu,b,0\nu,c,1\n"))
    assert read(items=write("item,label\na,0\n")).items.rows() == [("a", 0)]


def test_a_returned_purchase_is_left_out_but_not_a_returned_loan(write):
    text = "user,item,status\nu,a,Open\nu,b,Returned\n"
    assert [len(read(write(text, name)).saves) for name in ("orders.csv", "loans.csv")] == [1, 2]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",x,1,buy,0", "no user"),
        ("u,x,-1,buy,0", "negative quantities"),
        ("u,x,1,refund,0", "of kind refund"),
        ("u,x,1,buy,1", "--include-private"),
    ],
)
def test_leaving_most_rows_out_is_an_error(write, refusal, row, cause):
    path = write(f"user,item,qty,event,private\nu,a,1,buy,0\n{row}\n{row}\n")
    assert cause in refusal(path) and "only 1 of 3 rows" in refusal(path)
    assert pairs(read(path, allow_partial=True)) == [("u", "a", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "title,url,time_added,status\nJam,http://j,1700000000,unread\n",
        "Book Id,Title,My Rating\n1,Jam,4\n",
    ],
)
def test_a_file_with_no_users_is_one_persons(write, tmp_path, text):
    write(text, "ada.csv"), write(text, "bo.csv")
    data = read(tmp_path)
    assert data.saves["user_id"].to_list() == ["ada", "bo"]
    assert data.without(users=["ada", "bo"]).items.is_empty()


def test_dated_pages_beside_a_log_are_its_catalogue(write):
    data = read(
        write("url,title,date\nhttp://j,Jam,2024-01-01\n", "a.csv"), write("user,url\nu,http://j")
    )
    assert data.user_ids.series.to_list() == ["u"] and data.items["title"].to_list() == ["Jam"]


EDITIONS = {
    "100K": {
        "u.data": "1\t7\t4\t880000000\n",
        "u.item": "7|Café|01-Jan-1995||http://c|0|1\n",
        "u.user": "1|24|M|writer|0\n",
        "u1.base": "1\t7\t4\t880000000\n",
    },
    "1M and 10M": {
        "ratings.dat": "1::7::4::880000000\n",
        "movies.dat": "7::Café::Drama|War\n",
        "users.dat": "1::F::1::10::0\n",
        "tags.dat": '1::7::"odd, one::880000000\n',
    },
    "32M": {
        "ratings.csv": "userId,movieId,rating,timestamp\n1,7,4.0,880000000\n",
        "movies.csv": "movieId,title,genres\n7,Café,Drama|War\n",
        "tags.csv": "userId,movieId,tag,timestamp\n1,7,odd,880000000\n",
        "links.csv": "movieId,imdbId,tmdbId\n7,1,1\n",
        "checksums.txt": "0123abcd  links.csv\n",
    },
}


@pytest.mark.parametrize("edition", EDITIONS)
def test_the_layout_of_each_movielens_edition(write, tmp_path, edition):
    for name, text in EDITIONS[edition].items():
        write(text.encode("latin-1"), name)
    data = read(tmp_path)
    assert (pairs(data), data.items["title"].to_list()) == ([("1", "7", 4)], ["Café"])


def test_zero_dates_are_no_dates(write):
    rows = "u,a,2024-01-01 10:00:00\nu,b,0000-00-00 00:00:00\nu,c,0001-01-01T00:00:00Z\n"
    for data in from_both(write, "user_id,item_id,timestamp\n" + rows):
        assert data.saves["timestamp"].is_null().to_list() == [False, True, True]
    typed = pl.DataFrame({"user_id": "u", "item_id": "a", "timestamp": datetime.min})
    assert "timestamp" not in fw.Dataset(typed).saves


def test_a_nameless_zone_and_uuids(tmp_path):
    moment, id = datetime(2024, 1, 1, 12, tzinfo=timezone(timedelta(hours=5.5))), uuid.UUID(int=255)
    columns = {"user_id": pa.array([id.bytes], pa.uuid()), "item_id": [1], "timestamp": [moment]}
    table = pa.table(columns)
    pq.write_table(table, tmp_path / "a.parquet")
    frame = pd.DataFrame({"user_id": [id], "item_id": [1], "timestamp": [moment]})
    for data in (read(tmp_path / "a.parquet"), fw.Dataset(table), fw.Dataset(frame)):
        assert data.saves.rows() == [(str(id), 1, 1.0, datetime(2024, 1, 1, 6, 30, tzinfo=UTC))]


def test_stock_is_availability(write):
    data = read(write("item,available\na,12\nb,0\nc,-1\nd,Out of stock\n"))
    assert data.items["available"].to_list() == [True, False, False, False]
    assert fw.Dataset(items={"item_id": [1], "available": [12]}).items.rows() == [(1, True)]


def test_a_name_that_stands_twice_needs_a_position(write, refusal):
    assert "(--column item=1) or " in refusal(write("user,artist_id,artist_id\nu,a,b\n"))


def test_a_mistyped_tag_gets_a_hint(write):
    model = fw.fit(read(write("user,item,genres\nu,a,Western\nv,b,War\n")), fw.Popular())
    with pytest.warns(fw.FolkwalkWarning, match='Did you mean "genre:western"'):
        assert model.recommend("v", tagged="Western").is_empty()


@pytest.mark.parametrize(
    ("column", "cells", "odd"),
    [
        ("user", ["1.0", "2.0", "3.0"], "guest7"),
        ("date", ["20240101", "20240102", "20240103"], "1700000000"),
        ("date", ["1700000000", "1700000001", "1700000002"], "1700000000000"),
        ("date", ["01.02.2024", "03.04.2024", "05.06.2024"], "01.13.2024"),
        ("date", ["45366", "45367", "45368"], "5"),
        ("plays", ["1.250", "2.500", "3.000"], "1,5"),
        ("tags", ["['a', 'b']", "['c']", "[]"], "d"),
        ("tags", ["a|b", "c|d", "e"], "[f]"),
    ],
)
def test_one_row_does_not_change_how_the_others_are_read(write, column, cells, odd):
    def outcome(cells):
        frame = pl.DataFrame({"user": "u", "item": [*"abcz"][: len(cells)]} | {column: cells})
        data = read(write(frame.write_csv()))
        return [table.filter(pl.col("item_id") != "z").rows() for table in (data.saves, data.tags)]

    expected = outcome(cells)
    try:
        assert outcome([*cells, odd]) == expected
    except fw.FolkwalkError as error:
        assert "line 5" in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "user_id,parent_asin,timestamp\n7,x,1717113600000",
        "Member_number,Date,itemDescription\n7,31-05-2024,x",
        "t_dat,customer_id,article_id\n2024-05-31,7,x",
        "review_id,app_id,user_id,last_watch_dt\n1,x,7,2024-05-31",
        "Patron ID,Title,Checkout Date,Due Date\n7,x,2024-05-31,2099-01-01",
        "user_id,item_id,time_stamp\n7,x,2024-05-31 02:00:00 +0200 CEST",
        '{"userId":{"$oid":"7"},"productId":{"$oid":"x"},"createdAt":{"$date":"2024-05-31"}}',
    ],
)
def test_other_sites_names_for_a_dated_event(write, text):
    day = datetime(2024, 5, 31, tzinfo=UTC)
    assert read(write(text + "\n", "log")).saves.rows() == [("7", "x", 1, day)]


def test_an_analytics_log(write):
    rows = "view_item,undefined,1.2,S1\npage_view,,1.2,(not set)\nOrder Refunded,u,1.3,S1\n"
    data = read(write(f"event_name,user_id,user_pseudo_id,item_id\n{rows}purchase,u,1.3,S1\n"))
    assert data.saves.rows() == [("1.2", "S1", 1, "view item"), ("u", "S1", 1, "purchase")]


def test_not_recommended_is_a_dismissal(write):
    data = read(write("user_id,app_id,is_recommended\nu,1,True\nu,2,False\n"))
    assert pairs(data) == [("u", "1", 1), ("u", "2", 0)]


def test_quotes_behind_backslashes(write):
    rows = '"u";"The \\"Big\\" One"\n"v";"Say \\"when\\""\n"w";"C:\\"\n"x";"a ""b"""\n'
    items = read(write('"user";"item"\n' + rows)).saves["item_id"].to_list()
    assert items == ['The "Big" One', 'Say "when"', "C:\\", 'a "b"']


def test_a_zero_among_times_since_1970_is_no_date(write):
    data = read(write("user,item,timestamp\nu,a,1700000000\nu,b,0\nu,c,1700000001\n"))
    assert data.saves["timestamp"].is_null().to_list() == [False, True, False]


def test_whose_export_it_is(write):
    entry = (
        '{"results": [{"id": 1, "url": "http://%s", "title": "T", "notes": "", "added": 1.7e9}]}'
    )
    films = "Date,Name,Film URI\n2024-01-01,Jam,http://j\n"
    paths = write(entry % "a", "ada.json"), write(entry % "b", "bo.json")
    data = read(*paths, write(films, "cy/watched.csv"), write(films, "di/watchlist.csv"))
    assert [row[:2] for row in pairs(data)] == [
        ("ada", "http://a"),
        ("bo", "http://b"),
        ("cy", "http://j"),
        ("di", "http://j"),
    ]


def test_a_shops_folder(write, refusal, tmp_path):
    write("customer_id,sku\n1,K1\n", "sales.csv")
    write("aisle_id,aisle\n1,tea\n", "aisles.csv")
    write("Title,Variant SKU,Image Src\nMug,K1,a.png\n,,b.png\n", "products_export.csv")
    data = read(tmp_path)
    assert data.items.rows() == [("K1", "Mug", "a.png")]
    assert "aisles.csv: skipped" in data.notes[0] and "no item left out: 1" in data.notes[2]
    write("user_id,thing\n1,K1\n", "user_likes.csv")
    assert "user_likes.csv: no item column" in refusal(tmp_path)


def test_a_point_beside_whole_numbers_may_set_off_thousands(write, refusal):
    path = write("user\titem\tplays\nu\ta\t2\nu\tb\t1.200\n")
    assert "line 3: plays is" in refusal(path) and "--decimal" in refusal(path)
    assert pairs(read(path, decimal=",")) == [("u", "a", 2), ("u", "b", 1200)]


def test_empty_text_in_a_database_is_an_empty_cell(tmp_path):
    with closing(sqlite3.connect(tmp_path / "site.db")) as database:
        database.executescript(
            """CREATE TABLE log (user_id, product_id, event);
            INSERT INTO log VALUES ('u', 'a', 'view'), ('u', '', 'search');
            CREATE TABLE products (id, title, price);
            INSERT INTO products VALUES ('a', 'Jug', 3), ('b', 'Cup', 0),
                ('Total', '', 3), ('', '', '');"""
        )
    data = read(tmp_path / "site.db")
    assert pairs(data) == [("u", "a", 1)] and data.items["title"].to_list() == ["Jug", "Cup"]
