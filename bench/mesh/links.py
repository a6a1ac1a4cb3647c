"""The two links between the hosts of a Network."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Link:
    name: str
    subnet: str

    def device(self, host: int) -> str:
        return f"{self.name}{host}"

    def address(self, host: int) -> str:
        return f"{self.subnet}.{host + 1}"


FAST, SLOW = Link("fast", "10.0.1"), Link("slow", "10.0.2")


def bytes_carried(link: Link, pid: int | str = "self") -> int:
    """In both directions so far, with headers, as a process of either host sees them."""
    lines = Path(f"/proc/{pid}/net/dev").read_text().splitlines()
    counts = next(line.split(":")[1].split() for line in lines if link.name in line)
    return int(counts[0]) + int(counts[8])
