/* udp_flood SECONDS: sends datagrams over loopback to a socket of its own, and never reads them. */
#include <arpa/inet.h>
#include <stdio.h>
#include <sys/socket.h>

#include "workload.h"

int main(int argc, char **argv)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	if (bind(fd, (struct sockaddr *)&address, size) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0 ||
	    connect(fd, (struct sockaddr *)&address, size) < 0) {
		perror("socket");
		return 1;
	}
	while (cpu_seconds() < seconds_argument(argc, argv))
		for (int i = 0; i < 100; i++)
			send(fd, "x", 1, 0);
	return 0;
}
