// Preloaded into Pinot, whose query port has no setting for its address: turns a bind to every
// address into a bind to loopback.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr *address, socklen_t length) {
  const void *asked = address;
  const struct sockaddr_in *v4 = asked;
  const struct sockaddr_in6 *v6 = asked;
  if (length >= sizeof *v4 && v4->sin_family == AF_INET && v4->sin_addr.s_addr == htonl(INADDR_ANY)) {
    struct sockaddr_in local = *v4;
    local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return syscall(SYS_bind, socket, &local, sizeof local);
  }
  if (length >= sizeof *v6 && v6->sin6_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&v6->sin6_addr)) {
    struct sockaddr_in6 local = *v6;
    local.sin6_addr = in6addr_loopback;
    return syscall(SYS_bind, socket, &local, sizeof local);
  }
  return syscall(SYS_bind, socket, asked, length);
}
