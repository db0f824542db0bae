/* SPDX-License-Identifier: MIT */
/* As much of a vhost-user back end as User-Mode Linux needs, with in-band notifications. */
#ifndef NPU_GUEST_VHOST_H
#define NPU_GUEST_VHOST_H

#include <linux/virtio_ring.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VHOST_RINGS 2

struct vhost_ring {
	struct vring vring;
	uint16_t next;
	bool enabled, must_call;
};

struct vhost_device {
	int listener, socket, call_socket;
	uint64_t features;
	const void *config;
	size_t config_size;
	/* Drains the rings. The guest waits until it returns. */
	void (*kick)(void);
	struct vhost_ring rings[VHOST_RINGS];
};

/* A chain of descriptors: a short request, and room for a reply. */
struct vhost_request {
	uint16_t head;
	uint8_t bytes[32];
	uint8_t *reply;
	uint32_t reply_size;
};

/* NULL unless the whole range is the guest's RAM. */
void *guest_bytes(uint64_t address, uint64_t size);

void vhost_listen(struct vhost_device *device, const char *path);
/* What to poll; -1 once the guest has hung up. */
int vhost_fd(const struct vhost_device *device);
void vhost_serve(struct vhost_device *device);
bool vhost_pop(struct vhost_ring *ring, struct vhost_request *request);
void vhost_reply(struct vhost_ring *ring, const struct vhost_request *request, const void *reply,
		 uint32_t size);
/* Interrupts the guest for new replies. False if it could not be told yet. */
bool vhost_call(struct vhost_device *device);

#endif
