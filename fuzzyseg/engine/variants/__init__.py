"""The relatives of FCM. Each is a sweep that the one solver loop drives."""
