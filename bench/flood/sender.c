/* Sends the frames on standard input round and round, at a steady rate, for a bounded time.
 * Usage: sender INTERFACE FRAMES_A_SECOND SECONDS FRAME_BYTES < FRAMES
 * Prints how many it offered, and how many of those a full ring refused. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

enum { BURST = 16 };

static char frames[60 << 17];

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void sleep_until(double due)
{
	struct timespec time = { due, (due - (long)due) * 1e9 };

	if (now() < due)
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static int open_wire(const char *interface)
{
	struct sockaddr_ll link = { .sll_family = AF_PACKET, .sll_ifindex = if_nametoindex(interface) };
	int wire = socket(AF_PACKET, SOCK_RAW, 0), yes = 1;
	/* So that a slow receiver loses frames, and cannot slow the sender down. */
	int room = 1 << 24;

	if (wire < 0 || !link.sll_ifindex || bind(wire, (struct sockaddr *)&link, sizeof link) ||
	    setsockopt(wire, SOL_PACKET, PACKET_QDISC_BYPASS, &yes, sizeof yes) ||
	    setsockopt(wire, SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof room))
		err(1, "%s", interface);
	return wire;
}

int main(int count, char **arguments)
{
	if (count != 5)
		errx(2, "usage: sender INTERFACE FRAMES_A_SECOND SECONDS FRAME_BYTES < FRAMES");
	int wire = open_wire(arguments[1]);
	double rate = atof(arguments[2]), seconds = atof(arguments[3]);
	ssize_t size = atoi(arguments[4]);
	size_t kinds = fread(frames, size, sizeof frames / size, stdin), offered = 0, refused = 0;

	if (!kinds)
		errx(2, "no frames");
	for (double start = now(); offered < rate * seconds && now() < start + seconds;) {
		for (int burst = 0; burst < BURST; burst++) {
			if (send(wire, frames + offered++ % kinds * size, size, 0) == size)
				continue;
			if (errno != ENOBUFS)
				err(1, "send");
			refused++;
		}
		sleep_until(start + offered / rate);
	}
	printf("%zu %zu\n", offered, refused);
}
