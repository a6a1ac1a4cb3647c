// A slow wire, for kernels without netem: makes two TUN devices, and passes each packet from one to
// the other after a fixed delay. Prints a line once the devices exist.
//
// Usage: delay DEVICE DEVICE MICROSECONDS
#include <err.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <tuple>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

int OpenTun(std::string_view name) {
  const int device = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  // With these headers and offloads, the kernel neither cuts segments up nor sums them.
  request.ifr_flags = IFF_TUN | IFF_NO_PI | IFF_VNET_HDR;
  if (device < 0 || ioctl(device, TUNSETIFF, &request) != 0 ||
      ioctl(device, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4) != 0) {
    err(EXIT_FAILURE, "cannot make a TUN device");
  }
  return device;
}

// The packets on their way, in both directions. All take equally long, so they form one queue.
class Wire {
 public:
  explicit Wire(Clock::duration delay) : delay_(delay), ring_(kCapacity) {}

  void Accept(int from, int to) {
    for (; accepted_ - delivered_ < kCapacity; ++accepted_) {
      Packet& packet = ring_[accepted_ % kCapacity];
      packet.size = read(from, packet.bytes.data(), packet.bytes.size());
      if (packet.size <= 0) return;
      packet.to = to;
      packet.due = Clock::now() + delay_;
    }
  }

  // Delivers the packets that are due, and returns the time until the next is.
  timespec Deliver() {
    for (; delivered_ < accepted_; ++delivered_) {
      const Packet& packet = ring_[delivered_ % kCapacity];
      const std::chrono::nanoseconds left = packet.due - Clock::now();
      if (left.count() > 0) return {left.count() / kSecond, left.count() % kSecond};
      // A device that is down takes nothing.
      std::ignore = write(packet.to, packet.bytes.data(), packet.size);
    }
    accepted_ = delivered_ = 0;  // The first cells are the ones in the cache.
    return {.tv_sec = 1};
  }

 private:
  static constexpr size_t kCapacity = 1024;
  static constexpr long kSecond = 1'000'000'000;

  struct Packet {
    Clock::time_point due;
    int to;
    ssize_t size;
    std::array<char, (64 << 10) + 64> bytes;  // The largest IP packet, and its offload header.
  };

  Clock::duration delay_;
  std::vector<Packet> ring_;
  size_t accepted_ = 0;
  size_t delivered_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) errx(2, "usage: delay DEVICE DEVICE MICROSECONDS");
  std::array<pollfd, 2> ends = {{{OpenTun(argv[1]), POLLIN}, {OpenTun(argv[2]), POLLIN}}};
  Wire wire(std::chrono::microseconds(std::strtol(argv[3], nullptr, 10)));
  prctl(PR_SET_TIMERSLACK, 1);
  std::puts("ready");
  std::fflush(stdout);
  while (true) {
    const timespec pause = wire.Deliver();
    ppoll(ends.data(), ends.size(), &pause, nullptr);
    for (size_t end = 0; end < ends.size(); ++end) {
      if (ends[end].revents != 0) wire.Accept(ends[end].fd, ends[1 - end].fd);
    }
  }
}
