/* Sends the frames on standard input round and round, at a steady rate, for a bounded time.
 * Usage: sender INTERFACE FRAMES_A_SECOND SECONDS < FRAMES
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

enum { FRAME_BYTES = 60, MOST_FRAMES = 1 << 17, BURST = 16 };

static char frames[MOST_FRAMES][FRAME_BYTES];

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
	if (count != 4)
		errx(2, "usage: sender INTERFACE FRAMES_A_SECOND SECONDS < FRAMES");
	int wire = open_wire(arguments[1]);
	double rate = atof(arguments[2]), seconds = atof(arguments[3]);
	size_t kinds = fread(frames, FRAME_BYTES, MOST_FRAMES, stdin), offered = 0, refused = 0;

	if (!kinds)
		errx(2, "no frames");
	for (double start = now(); offered < rate * seconds && now() < start + seconds;) {
		for (int burst = 0; burst < BURST; burst++) {
			if (send(wire, frames[offered++ % kinds], FRAME_BYTES, 0) == FRAME_BYTES)
				continue;
			if (errno != ENOBUFS)
				err(1, "send");
			refused++;
		}
		sleep_until(start + offered / rate);
	}
	printf("%zu %zu\n", offered, refused);
}
