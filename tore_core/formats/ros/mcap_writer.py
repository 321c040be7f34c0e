"""Writes ROS 2 bags as MCAP, indexed and uncompressed, with the definitions of their messages."""

from collections.abc import Mapping
from pathlib import Path

from mcap.writer import CompressionType, Writer

from tore_core.formats.ros.topics import in_time_order, topics_of
from tore_core.formats.selection import Export


def write(export: Export, path: Path) -> None:
    write_several({"": export}, path)


def write_several(exports: Mapping[str, Export], path: Path) -> None:
    topics = topics_of(exports, ros2=True)
    with path.open("wb") as file:
        bag = Writer(file, chunk_size=768 << 10, compression=CompressionType.NONE, enable_crcs=False)  # as rosbag2's
        bag.start("ros2", "TORE Studio")
        schemas = {
            kind: bag.register_schema(kind.name.replace("/", "/msg/"), "ros2msg", kind.definition(ros2=True).encode())
            for kind in dict.fromkeys(topic.type for topic in topics)
        }
        channels = [
            bag.register_channel(topic.name, "cdr", schemas[topic.type], {"offered_qos_profiles": ""})
            for topic in topics
        ]
        for t, number, parts in in_time_order(topics):
            bag.add_message(channels[number], t, b"".join(parts), t)
        bag.finish()
