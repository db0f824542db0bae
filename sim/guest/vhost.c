// SPDX-License-Identifier: MIT
#include "sim/guest/vhost.h"

#include <err.h>
#include <errno.h>
#include <linux/virtio_config.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum request {
	GET_FEATURES = 1,
	SET_MEM_TABLE = 5,
	SET_VRING_NUM = 8,
	SET_VRING_ADDR = 9,
	SET_VRING_BASE = 10,
	GET_PROTOCOL_FEATURES = 15,
	SET_VRING_ENABLE = 18,
	SET_BACKEND_REQ_FD = 21,
	GET_CONFIG = 24,
	VRING_KICK = 35,
	BACKEND_VRING_CALL = 4,
};

enum {
	VERSION = 1,
	FLAG_REPLY = 4,
	FLAG_NEED_REPLY = 8
};
enum {
	F_PROTOCOL_FEATURES = 30
};
enum {
	F_REPLY_ACK = 3,
	F_BACKEND_REQ = 5,
	F_CONFIG = 9,
	F_INBAND_NOTIFICATIONS = 14
};

struct message {
	uint32_t request, flags, size;
	union {
		uint64_t number;
		struct {
			uint32_t index, value;
			uint64_t descriptors, used, available;
		} ring;
		struct {
			uint32_t count, pad;
			uint64_t address, size, user_address, offset;
		} memory;
		struct {
			uint32_t offset, size, flags;
			uint8_t bytes[64];
		} config;
	};
} __attribute__((packed));

#define HEADER_BYTES offsetof(struct message, number)

static struct {
	uint8_t *bytes;
	uint64_t address, size;
} memory;

void *guest_bytes(uint64_t address, uint64_t size)
{
	uint64_t offset = address - memory.address;

	return offset < memory.size && size <= memory.size - offset ? memory.bytes + offset : NULL;
}

static void *ring_bytes(uint64_t address, uint64_t size)
{
	void *bytes = guest_bytes(address, size);

	if (!bytes)
		errx(1, "a virtqueue points outside the guest's memory");
	return bytes;
}

void vhost_listen(struct vhost_device *device, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	device->socket = -1;
	device->call_socket = -1;
	device->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (device->listener < 0 || bind(device->listener, (void *)&address, sizeof(address)) ||
	    listen(device->listener, 1))
		err(1, "%s", path);
}

int vhost_fd(const struct vhost_device *device)
{
	return device->listener >= 0 ? device->listener : device->socket;
}

static bool receive(int socket, struct message *message, int *fd)
{
	char control[CMSG_SPACE(sizeof(*fd))] __attribute__((aligned(8)));
	struct iovec header = { message, HEADER_BYTES };
	struct msghdr packet = {
		.msg_iov = &header,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};

	if (recvmsg(socket, &packet, MSG_WAITALL | MSG_CMSG_CLOEXEC) != HEADER_BYTES)
		return false;
	if (CMSG_FIRSTHDR(&packet))
		memcpy(fd, CMSG_DATA(CMSG_FIRSTHDR(&packet)), sizeof(*fd));
	return !message->size || (message->size <= sizeof(*message) - HEADER_BYTES &&
				  recv(socket, (char *)message + HEADER_BYTES, message->size,
				       MSG_WAITALL) == message->size);
}

/* Every device is told of the same single region. */
static void map_memory(const struct message *message, int fd)
{
	if (!memory.bytes) {
		memory.address = message->memory.address;
		memory.size = message->memory.size;
		memory.bytes = mmap(NULL, memory.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				    message->memory.offset);
		if (memory.bytes == MAP_FAILED)
			err(1, "cannot map the guest's memory");
	}
	close(fd);
}

static void set_up_ring(struct vhost_device *device, const struct message *message)
{
	struct vhost_ring *ring = &device->rings[message->ring.index % VHOST_RINGS];

	if (message->request == SET_VRING_NUM) {
		*ring = (struct vhost_ring){ .vring.num = message->ring.value };
	} else if (message->request == SET_VRING_BASE) {
		ring->next = message->ring.value;
	} else if (message->request == SET_VRING_ENABLE) {
		ring->enabled = message->ring.value && ring->vring.desc;
	} else {
		ring->vring.desc = ring_bytes(message->ring.descriptors, 1);
		ring->vring.used = ring_bytes(message->ring.used, 1);
		ring->vring.avail = ring_bytes(message->ring.available, 1);
	}
}

/* Returns the size of the reply that it leaves in @message, or 0 for a plain acknowledgement. */
static uint32_t handle(struct vhost_device *device, struct message *message, int fd)
{
	switch (message->request) {
	case GET_FEATURES:
		message->number =
			device->features | 1ULL << VIRTIO_F_VERSION_1 | 1 << F_PROTOCOL_FEATURES;
		return sizeof(message->number);
	case GET_PROTOCOL_FEATURES:
		message->number = 1 << F_REPLY_ACK | 1 << F_BACKEND_REQ | 1 << F_CONFIG |
				  1 << F_INBAND_NOTIFICATIONS;
		return sizeof(message->number);
	case GET_CONFIG:
		if (device->config)
			memcpy(message->config.bytes, device->config, device->config_size);
		return message->size;
	case SET_MEM_TABLE:
		map_memory(message, fd);
		break;
	case SET_BACKEND_REQ_FD:
		device->call_socket = fd;
		break;
	case SET_VRING_NUM:
	case SET_VRING_ADDR:
	case SET_VRING_BASE:
	case SET_VRING_ENABLE:
		set_up_ring(device, message);
		break;
	case VRING_KICK:
		device->kick();
		break;
	default:
		break;
	}
	return 0;
}

void vhost_serve(struct vhost_device *device)
{
	struct message message = { 0 };
	int fd = -1;

	if (device->listener >= 0) {
		device->socket = accept4(device->listener, NULL, NULL, SOCK_CLOEXEC);
		close(device->listener);
		device->listener = -1;
		return;
	}
	if (!receive(device->socket, &message, &fd)) {
		close(device->socket);
		device->socket = -1;
		memset(device->rings, 0, sizeof(device->rings));
		return;
	}

	message.size = handle(device, &message, fd);
	if (!message.size) {
		if (!(message.flags & FLAG_NEED_REPLY))
			return;
		message.number = 0;
		message.size = sizeof(message.number);
	}
	message.flags = VERSION | FLAG_REPLY;
	send(device->socket, &message, HEADER_BYTES + message.size, MSG_NOSIGNAL);
}

bool vhost_pop(struct vhost_ring *ring, struct vhost_request *request)
{
	const struct vring *vring = &ring->vring;
	const struct vring_desc *descriptor;
	size_t filled = 0;

	if (!ring->enabled || ring->next == __atomic_load_n(&vring->avail->idx, __ATOMIC_ACQUIRE))
		return false;
	*request = (struct vhost_request){ .head = vring->avail->ring[ring->next++ % vring->num] };
	for (descriptor = &vring->desc[request->head];;
	     descriptor = &vring->desc[descriptor->next]) {
		uint8_t *bytes = ring_bytes(descriptor->addr, descriptor->len);
		size_t size = MIN(descriptor->len, sizeof(request->bytes) - filled);

		if (descriptor->flags & VRING_DESC_F_WRITE) {
			request->reply = bytes;
			request->reply_size = descriptor->len;
		} else {
			memcpy(request->bytes + filled, bytes, size);
			filled += size;
		}
		if (!(descriptor->flags & VRING_DESC_F_NEXT))
			return true;
	}
}

void vhost_reply(struct vhost_ring *ring, const struct vhost_request *request, const void *reply,
		 uint32_t size)
{
	struct vring_used *used = ring->vring.used;

	size = MIN(size, request->reply_size);
	if (size)
		memcpy(request->reply, reply, size);
	used->ring[used->idx % ring->vring.num] = (struct vring_used_elem){ request->head, size };
	__atomic_store_n(&used->idx, used->idx + 1, __ATOMIC_RELEASE);
	ring->must_call = true;
}

bool vhost_call(struct vhost_device *device)
{
	for (uint32_t i = 0; i < VHOST_RINGS; i++) {
		struct message message = { BACKEND_VRING_CALL, VERSION, sizeof(uint64_t), { i } };

		if (!device->rings[i].must_call)
			continue;
		/* The guest may be waiting for us, so this must not block. */
		if (send(device->call_socket, &message, HEADER_BYTES + message.size,
			 MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
		    errno == EAGAIN)
			return false;
		device->rings[i].must_call = false;
	}
	return true;
}
