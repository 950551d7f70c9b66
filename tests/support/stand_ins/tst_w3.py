"""A real first page of the list. The posts are assembled, and later pages are not found."""

from support.server import Reply
from support.sources import saved
from support.stand_ins import Expected


def serve(hosts, shared):
    first = saved(shared / "sources/tst_w3/blog_index_page1.html", "text/html; charset=utf-8")
    hosts["https://www.w3.org/blog/"] = lambda hit: first if hit.query["page"] == "1" else Reply("Not found", 404)
    hosts["https://www.w3.org/blog/2*"] = '<div class="content"><article><h1>An assembled post</h1></article></div>'
    # The saved feed has two posts of that day.
    return Expected(2, "SELECT DISTINCT title FROM tst_w3", [("An assembled post",)], ("2023-12-14", "2023-12-14"))
