"""The YAML files, and the manifest built from them."""
