/* listen.h: the server's socket. */
#pragma once

/* A non-blocking listening socket, or -1 with errno set. As in Go, 0.0.0.0 and :: each stand for both families. */
int listen_on(const char *address, int port);
