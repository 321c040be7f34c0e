"""Pictures from a separate camera: a video file or a folder of images, and the lists of their times."""
