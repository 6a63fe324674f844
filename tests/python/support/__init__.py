"""What tests share. This file imports nothing, so that `no_cloud` can come before any library."""
