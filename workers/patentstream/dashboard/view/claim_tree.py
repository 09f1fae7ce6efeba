"""Lays out each independent claim and its dependent claims as a tree, top down."""

from collections.abc import Sequence
from dataclasses import dataclass

from patentstream_models.events.claims import Claim
from patentstream_models.events.structs import EventStruct

_COLUMN, _ROW = 32, 44


@dataclass
class Node:
    claim: Claim | EventStruct
    parent: Node | None
    depth: int = 0
    leaves: int = 0
    first_column: int = 0
    next_column: int = 0

    @property
    def x(self) -> int:
        return (2 * self.first_column + self.leaves) * _COLUMN // 2

    @property
    def y(self) -> int:
        return self.depth * _ROW + _COLUMN // 2


@dataclass
class Tree:
    nodes: list[Node]
    """In the order of the claims, so the root is first."""

    @property
    def width(self) -> int:
        return self.nodes[0].leaves * _COLUMN

    @property
    def height(self) -> int:
        return max(node.y for node in self.nodes) + _COLUMN // 2


def claim_trees(claims: Sequence[Claim | EventStruct]) -> list[Tree]:
    """A claim hangs from the first earlier claim that it names, or else starts a tree.

    Parents thus come before their children, which rules out cycles and needs no recursion.
    """
    trees: list[Tree] = []
    by_number: dict[int, tuple[Node, Tree]] = {}
    for claim in claims:
        if above := next((by_number[n] for n in claim.depends_on if n in by_number), None):
            node, tree = Node(claim, above[0], above[0].depth + 1), above[1]
        else:
            node, tree = Node(claim, None), Tree([])
            trees.append(tree)
        tree.nodes.append(node)
        by_number[claim.number] = node, tree
    for tree in trees:
        for node in reversed(tree.nodes):
            node.leaves = node.leaves or 1
            if node.parent:
                node.parent.leaves += node.leaves
        for node in tree.nodes:
            if node.parent:
                node.first_column = node.next_column = node.parent.next_column
                node.parent.next_column += node.leaves
    return trees
