"""Tasks that have no shipped model: maps, flow, class masks, boxes and keypoints. And cards for unknown networks."""
