#include "coordinator/http/http_server.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <set>
#include <thread>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "common/file_descriptor.h"
#include "common/status.h"
#include "coordinator/server_options.h"

namespace muster::coordinator {
namespace {

constexpr size_t kMaxHeaderBytes = 32 << 10;
constexpr size_t kMinCompressedBytes = 4 << 10;
constexpr int kIdleSeconds = 30;
// Anyone may connect, and members need the process's other descriptors.
constexpr size_t kMaxConnections = 256;

std::string OrEmpty(const char* text) { return text != nullptr ? text : ""; }

std::string HeaderOf(evhttp_request* request, const char* name) {
  return OrEmpty(evhttp_find_header(evhttp_request_get_input_headers(request), name));
}

std::string Gzip(const std::string& text) {
  namespace io = google::protobuf::io;
  std::string packed;
  io::StringOutputStream sink(&packed);
  io::GzipOutputStream::Options options;
  options.compression_level = Z_BEST_SPEED;
  io::GzipOutputStream gzip(&sink, options);
  io::CodedOutputStream(&gzip).WriteString(text);
  gzip.Close();
  return packed;
}

void Send(evhttp_request* request, HttpResponse response) {
  if (response.body.size() >= kMinCompressedBytes &&
      absl::StrContains(HeaderOf(request, "Accept-Encoding"), "gzip")) {
    response.body = Gzip(response.body);
    response.headers["Content-Encoding"] = "gzip";
  }
  for (const auto& [name, value] : response.headers) {
    evhttp_add_header(evhttp_request_get_output_headers(request), name.c_str(), value.c_str());
  }
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
    evbuffer_add(evhttp_request_get_output_buffer(request), response.body.data(),
                 response.body.size());
  }
  evhttp_send_reply(request, response.code, nullptr, nullptr);
}

int PortOf(int socket) {
  sockaddr_storage storage = {};
  auto* local = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof(storage);
  char port[NI_MAXSERV] = "0";
  getsockname(socket, local, &length);
  getnameinfo(local, length, nullptr, 0, port, sizeof(port), NI_NUMERICSERV);
  return std::stoi(port);
}

// The connections that `base` watches, the longest silent last. Libevent neither counts them nor
// tells when one ends.
std::vector<int> ConnectionsOf(event_base* base) {
  std::set<int> descriptors;
  const auto collect = [](const event_base*, const event* watch, void* found) {
    static_cast<std::set<int>*>(found)->insert(event_get_fd(watch));
    return 0;
  };
  event_base_foreach_event(base, collect, &descriptors);
  std::multimap<uint32_t, int> by_silence;
  for (const int descriptor : descriptors) {
    tcp_info info = {};
    socklen_t length = sizeof(info);
    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &length) == 0 &&
        info.tcpi_state != TCP_LISTEN) {
      by_silence.emplace(info.tcpi_last_data_recv, descriptor);
    }
  }
  std::vector<int> connections;
  for (const auto& [silence, descriptor] : by_silence) connections.push_back(descriptor);
  return connections;
}

class LibeventServer final : public HttpServer {
 public:
  LibeventServer(std::optional<TlsContext> tls, Handler handler)
      : tls_(std::move(tls)), handler_(std::move(handler)) {}

  ~LibeventServer() override { eventfd_write(stop_.get(), 1); }

  absl::Status Listen(const Address& address) {
    const auto stop = [](int, int16_t, void* base) {
      event_base_loopbreak(static_cast<event_base*>(base));
    };
    if (!http_ || !stop_.valid() ||
        event_base_once(base_.get(), stop_.get(), EV_READ, stop, base_.get(), nullptr) != 0) {
      return absl::ResourceExhaustedError("cannot start an HTTP server");
    }
    evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http_.get(), kMaxHeaderBytes);
    evhttp_set_max_body_size(http_.get(), 0);
    evhttp_set_timeout(http_.get(), kIdleSeconds);
    evhttp_set_bevcb(
        http_.get(),
        [](event_base*, void* self) { return static_cast<LibeventServer*>(self)->Connect(); },
        this);
    evhttp_set_gencb(
        http_.get(),
        [](evhttp_request* request, void* self) {
          static_cast<LibeventServer*>(self)->Serve(request);
        },
        this);

    evhttp_bound_socket* const socket =
        evhttp_bind_socket_with_handle(http_.get(), address.host.c_str(), address.port);
    if (socket == nullptr) return CannotListen(address);
    listener_ = evhttp_bound_socket_get_listener(socket);
    address_ = {.host = address.host, .port = PortOf(evhttp_bound_socket_get_fd(socket))};
    thread_ = std::jthread([this] { event_base_dispatch(base_.get()); });
    return absl::OkStatus();
  }

  std::string url() const override {
    return absl::StrFormat("%s://%s/", tls_ ? "https" : "http", address_.ToString());
  }

 private:
  // For one more connection.
  void MakeRoom() {
    const std::vector<int> connections = ConnectionsOf(base_.get());
    if (connections.size() < kMaxConnections) return;
    for (size_t i = kMaxConnections - 1; i < connections.size(); ++i) {
      shutdown(connections[i], SHUT_RDWR);
    }
    // The loop closes them, but gets no turn while the listener has callers to accept.
    const auto resume = [](int, int16_t, void* listener) {
      evconnlistener_enable(static_cast<evconnlistener*>(listener));
    };
    if (event_base_once(base_.get(), -1, EV_TIMEOUT, resume, listener_, nullptr) == 0) {
      evconnlistener_disable(listener_);
    }
  }

  bufferevent* Connect() {
    MakeRoom();
    bufferevent* const connection =
        tls_ ? bufferevent_openssl_socket_new(base_.get(), -1, tls_->NewSession(),
                                              BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE)
             : bufferevent_socket_new(base_.get(), -1, BEV_OPT_CLOSE_ON_FREE);
    // Bounds what a caller can send ahead while it leaves a response unread.
    if (connection != nullptr)
      bufferevent_setwatermark(connection, EV_READ, 0, 2 * kMaxHeaderBytes);
    return connection;
  }

  void Serve(evhttp_request* request) {
    bufferevent* const connection =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
    // When Connect fails, libevent goes on in plain text.
    if (tls_ && bufferevent_openssl_get_ssl(connection) == nullptr) {
      return Send(request, {.code = HTTP_SERVUNAVAIL});
    }
    const evhttp_uri* const uri = evhttp_request_get_evhttp_uri(request);
    Send(request, handler_({.host = OrEmpty(evhttp_request_get_host(request)),
                            .path = OrEmpty(evhttp_uri_get_path(uri)),
                            .query = OrEmpty(evhttp_uri_get_query(uri)),
                            .authorization = HeaderOf(request, "Authorization")}));
  }

  std::optional<TlsContext> tls_;
  Handler handler_;
  Address address_;
  evconnlistener* listener_ = nullptr;  // Belongs to `http_`.
  FileDescriptor stop_{eventfd(0, EFD_CLOEXEC)};
  std::unique_ptr<event_base, decltype(&event_base_free)> base_{event_base_new(), event_base_free};
  std::unique_ptr<evhttp, decltype(&evhttp_free)> http_{base_ ? evhttp_new(base_.get()) : nullptr,
                                                        evhttp_free};
  std::jthread thread_;  // Last, so that it is joined first.
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Address& address,
                                                              std::optional<TlsContext> tls,
                                                              Handler handler) {
  // Its warnings are not in the log's format, and callers could provoke any number of them.
  event_set_log_callback([](int, const char*) {});
  auto server = std::make_unique<LibeventServer>(std::move(tls), std::move(handler));
  MUSTER_RETURN_IF_ERROR(server->Listen(address));
  return server;
}

}  // namespace muster::coordinator
