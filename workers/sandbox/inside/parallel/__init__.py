"""Lets `multiprocessing` work in a session, which has no /dev/shm and no sockets.

Nothing here grants a right. It is all made of what a session has already: forks, and files in its own folder.
A Python that is started as a new program lacks these changes, and so has no locks or pools.
"""
