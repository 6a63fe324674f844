"""Once this is imported, no library looks for a cloud's metadata service, or uses the developer's
account or proxy."""

import os

for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
    del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["AWS_CONFIG_FILE"] = os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"
