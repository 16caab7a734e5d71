"""The version of exactcomp, for the modules that cannot import the top-level package."""

VERSION = "0.2.0"
