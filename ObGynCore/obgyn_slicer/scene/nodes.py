"""Find and remove nodes."""

from __future__ import annotations

from typing import Any, TypeAlias

import slicer

Node: TypeAlias = Any
"""An MRML node. Slicer's classes have no types."""

_DATA_NODE = "vtkMRMLScriptedModuleNode"


def data_nodes(attribute: str) -> list[Node]:
    """The hidden nodes that carry one of our attributes, oldest first."""
    nodes = slicer.util.getNodesByClass(_DATA_NODE)
    return [node for node in nodes if node.GetAttribute(attribute)]


def add_data_node(name: str, attribute: str, value: str) -> Node:
    """A hidden node that is saved and closed with the scene."""
    node = slicer.mrmlScene.AddNewNodeByClass(_DATA_NODE, name)
    node.SetAttribute(attribute, value)
    return node


def is_in_scene(node: Node) -> bool:
    """Whether there is a node, and it hasn't been removed."""
    return node is not None and node.GetScene() is not None


def remove(node: Node) -> None:
    """Remove a node with its display and storage nodes, which the scene would keep."""
    nodes = [node]
    if node.IsA("vtkMRMLDisplayableNode"):
        for index in range(node.GetNumberOfDisplayNodes()):
            nodes.append(node.GetNthDisplayNode(index))
    if node.IsA("vtkMRMLStorableNode"):
        nodes.append(node.GetStorageNode())
    for each in nodes:
        if is_in_scene(each):
            slicer.mrmlScene.RemoveNode(each)
