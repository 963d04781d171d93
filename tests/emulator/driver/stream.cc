#include "driver/stream.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "driver/graph.h"

namespace emulator {
namespace {

thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

/// With those that are destroyed, whose work still runs.
std::vector<CUstream>& Streams() { return Global<std::vector<CUstream>>(); }

CUstream NewStream(CUctx_st& context, bool blocking) {
  auto* stream = Create<CUstream_st>(&context);
  Streams().push_back(stream);
  stream->id = Streams().size();
  stream->blocking = blocking;
  return stream;
}

/// Thread 0 stands for the legacy stream.
CUstream_st& DefaultStream(CUctx_st& context, int thread = 0) {
  CUstream& stream = Global<std::map<std::pair<int, int>, CUstream>>()[{context.device, thread}];
  if (stream == nullptr) stream = NewStream(context, true);
  return *stream;
}

CUstreamCaptureStatus StatusOf(const CUstream_st& stream) {
  if (stream.capture != nullptr) return CU_STREAM_CAPTURE_STATUS_ACTIVE;
  const auto bars_legacy = [&](CUstream other) {
    return other->context == stream.context && other->blocking && other->capture != nullptr;
  };
  if (&stream == &DefaultStream(*stream.context) && std::ranges::any_of(Streams(), bars_legacy)) {
    throw Refusal(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "a blocking stream is being captured");
  }
  return CU_STREAM_CAPTURE_STATUS_NONE;
}

void Run(Work& work) {
  try {
    if (work.action && work.context->fault.empty()) work.action();
  } catch (const Failure& failure) {
    work.context->fault = failure.what();
    RecordFault(failure.what());
  }
  work.action = nullptr;
  work.done = true;
}

}  // namespace

void Finish(const std::shared_ptr<Work>& work) {
  for (std::vector path = {work}; !path.empty();) {
    Work* next = path.back().get();
    if (next == nullptr || next->done) {
      path.pop_back();
    } else if (next->after.empty()) {
      Run(*next);
    } else {
      path.push_back(std::move(next->after.back()));
      next->after.pop_back();
    }
  }
}

std::shared_ptr<Work> AllWork(CUctx_st& context) {
  auto all = std::make_shared<Work>(&context);
  for (CUstream stream : Streams()) {
    if (stream->context == &context) all->after.push_back(stream->last);
  }
  return all;
}

void CheckHealth(const CUctx_st& context) {
  if (!context.fault.empty()) throw Refusal(CUDA_ERROR_LAUNCH_FAILED, context.fault);
}

CUstream_st& StreamOf(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return DefaultStream(CurrentContext());
  if (handle == CU_STREAM_PER_THREAD) return DefaultStream(CurrentContext(), gettid());
  return Live(handle);
}

void Enqueue(CUstream_st& stream, Action action, std::shared_ptr<Work> also_after) {
  CheckHealth(*stream.context);
  if (stream.capture != nullptr) {
    Require(also_after == nullptr, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
            "captured work cannot follow work from outside the capture");
    return AppendNode(*stream.capture, std::move(action));
  }
  auto work = std::make_shared<Work>(
      stream.context, std::vector{std::move(also_after), stream.last}, std::move(action));
  const CUstream_st& legacy = DefaultStream(*stream.context);
  if (&stream == &legacy) {
    for (CUstream other : Streams()) {
      if (other->context != stream.context || !other->blocking || other == &legacy) continue;
      Require(other->capture == nullptr, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
              "the legacy stream would wait for a stream that is being captured");
      work->after.push_back(other->last);
    }
  } else if (stream.blocking) {
    work->after.push_back(legacy.last);
  }
  stream.last = std::move(work);
}

void CheckSafeDuringCapture() {
  const auto forbids = [](CUstream stream) {
    return stream->capture && !stream->capture->capture_is_relaxed;
  };
  Require(
      capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED || std::ranges::none_of(Streams(), forbids),
      CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a stream is being captured");
}

void CheckNoCapture(const CUctx_st& context) {
  for (CUstream stream : Streams()) {
    Require(stream->context != &context || stream->capture == nullptr,
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a stream of the context is being captured");
  }
}

}  // namespace emulator

using namespace emulator;

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return Call([&] {
    Require(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    *stream = NewStream(CurrentContext(), flags == CU_STREAM_DEFAULT);
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return Call([&] { Live(stream).destroyed = true; });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return Call([&] {
    Require(StreamOf(stream).capture == nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the stream is being captured");
    *id = StreamOf(stream).id;
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return Call([&] {
    CUstream_st& stream = StreamOf(handle);
    Require(stream.capture == nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the stream is being captured");
    CheckSafeDuringCapture();
    ++Value("synchronizations");
    Enqueue(stream, nullptr);
    Finish(stream.last);
    CheckHealth(*stream.context);
  });
}

CUresult cuCtxSynchronize() {
  return Call([&] {
    CheckNoCapture(CurrentContext());
    ++Value("synchronizations");
    Finish(AllWork(CurrentContext()));
    CheckHealth(CurrentContext());
  });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return Call([&] {
    CUstream_st& stream = StreamOf(handle);
    Require(&stream != &DefaultStream(*stream.context) && stream.capture == nullptr,
            CUDA_ERROR_ILLEGAL_STATE, "it is the legacy stream, or is being captured already");
    stream.capture = Create<CUgraph_st>(stream.context);
    stream.capture->capture_id = ++Value("captures");
    stream.capture->capture_is_relaxed = mode == CU_STREAM_CAPTURE_MODE_RELAXED;
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return Call([&] {
    *graph = StreamOf(stream).capture;
    Require(*graph != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
    for (CUstream member : Streams()) {
      if (member->capture == *graph) member->capture = nullptr;
    }
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return Call([&] { *status = StatusOf(StreamOf(stream)); });
}

CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** nodes,
                                const CUgraphEdgeData** edges, size_t* count) {
  return Call([&] {
    Require(nodes == nullptr && edges == nullptr && count == nullptr, CUDA_ERROR_NOT_SUPPORTED,
            "a capture's dependencies are not emulated");
    const CUstream_st& stream = StreamOf(handle);
    *status = StatusOf(stream);
    *graph = stream.capture;
    *id = stream.capture != nullptr ? stream.capture->capture_id : 0;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return Call([&] { std::swap(*mode, capture_mode); });
}
