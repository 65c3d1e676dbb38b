"""Follows a site's links, as a search engine would."""

from collections import Counter, deque
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urldefrag, urljoin, urlsplit


class _Links(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        names = ["href", "src", *(["action"] if given.get("method", "get") == "get" else [])]
        self.found += [given[name] for name in names if given.get(name)]


def crawl(http, start, variants=2):
    """Each address on the host of `start` with its status.

    Sorts, filters and facets combine without end, so a path is visited with a few queries alone:
    `variants` for each parameter that can come last.
    """
    host, statuses, tried = urlsplit(start).netloc, {}, Counter()
    waiting, seen = deque([start]), {start}
    while waiting:
        address = waiting.popleft()
        with http.stream("GET", address) as answer:
            statuses[address] = answer.status_code
            is_page = answer.headers.get("content-type", "").startswith("text/html")
            links = _Links(answer.read().decode()).found if is_page else []
        for link in [*links, *answer.headers.get_list("location")]:
            parts = urlsplit(link := urldefrag(urljoin(address, link)).url)
            kind = parts.path, *(name for name, _ in parse_qsl(parts.query)[-1:])
            if parts.netloc == host and link not in seen and tried[kind] < variants:
                seen.add(link)
                tried[kind] += 1
                waiting.append(link)
    return statuses


def failures(statuses):
    return {address: status for address, status in statuses.items() if status >= 400}
