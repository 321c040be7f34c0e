"""The types of message that are written, as a bag has to state them."""

from typing import NamedTuple

_RULE = "=" * 80
_FIELDS = {
    "dvs_msgs/EventArray": ("std_msgs/Header header", "uint32 height", "uint32 width", "dvs_msgs/Event[] events"),
    "sensor_msgs/Image": (
        *("std_msgs/Header header", "uint32 height", "uint32 width", "string encoding"),
        *("uint8 is_bigendian", "uint32 step", "uint8[] data"),
    ),
    "sensor_msgs/Imu": (
        "std_msgs/Header header",
        *("geometry_msgs/Quaternion orientation", "float64[9] orientation_covariance"),
        *("geometry_msgs/Vector3 angular_velocity", "float64[9] angular_velocity_covariance"),
        *("geometry_msgs/Vector3 linear_acceleration", "float64[9] linear_acceleration_covariance"),
    ),
    "geometry_msgs/Quaternion": ("float64 x", "float64 y", "float64 z", "float64 w"),
    "geometry_msgs/Vector3": ("float64 x", "float64 y", "float64 z"),
}
_ROS1 = _FIELDS | {
    "std_msgs/Header": ("uint32 seq", "time stamp", "string frame_id"),
    "dvs_msgs/Event": ("uint16 x", "uint16 y", "time ts", "bool polarity"),
}
_ROS2 = _FIELDS | {
    "std_msgs/Header": ("builtin_interfaces/Time stamp", "string frame_id"),
    "dvs_msgs/Event": ("uint16 x", "uint16 y", "builtin_interfaces/Time ts", "bool polarity"),
    "builtin_interfaces/Time": ("int32 sec", "uint32 nanosec"),
}


class MessageType(NamedTuple):
    name: str
    md5: str  # a ROS 1 subscriber refuses any other

    def definition(self, ros2: bool) -> str:
        """Its fields, and then those of each type that it uses."""
        fields, names = _ROS2 if ros2 else _ROS1, [self.name]
        for name in names:
            used = dict.fromkeys(field.split()[0].removesuffix("[]") for field in fields[name])
            names += [each for each in used if each in fields and each not in names]
        headings = ["", *(f"{_RULE}\nMSG: {name}\n" for name in names[1:])]
        return "".join(heading + "\n".join(fields[name]) + "\n" for heading, name in zip(headings, names, strict=True))


EVENT_ARRAY = MessageType("dvs_msgs/EventArray", "5e8beee5a6c107e504c2e78903c224b8")
IMAGE = MessageType("sensor_msgs/Image", "060021388200f6f0f447d0fcd9c64743")
IMU = MessageType("sensor_msgs/Imu", "6a62c6daae103f4ff57a132d6f95cec2")
