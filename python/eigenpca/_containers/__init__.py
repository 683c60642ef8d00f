"""One adapter for each kind of container. ``eigenpca._inputs`` chooses between them.

An adapter describes where the values lie, and makes no numerical decision. Containers are known by
their protocol, so no library is imported before its data arrives.
"""
