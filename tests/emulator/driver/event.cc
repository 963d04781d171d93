#include <chrono>

#include "driver/graph.h"

struct CUevent_st : emulator::Object {
  using Clock = std::chrono::steady_clock;

  bool timed = false;
  std::shared_ptr<emulator::Work> work;  // Null until it is recorded.
  std::shared_ptr<Clock::time_point> time;
  int queries = 0;
  CUgraph capture = nullptr;  // In which it was last recorded.

  bool pending() const { return work != nullptr && !work->done; }

  /// Returns what the device does when it comes to the event.
  emulator::Action Restart(const CUctx_st* recorder) {
    emulator::Require(recorder == context, CUDA_ERROR_INVALID_HANDLE,
                      "the event belongs to another context");
    queries = 0;
    capture = nullptr;
    time = std::make_shared<Clock::time_point>();
    return [time = time] { *time = Clock::now(); };
  }
};

using namespace emulator;

/// Whoever asks so often is waiting.
constexpr int kQueriesThatWait = 1000;

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return Call([&] {
    Require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_VALUE,
            "unknown flags");
    *event = Create<CUevent_st>(&CurrentContext());
    (*event)->timed = (flags & CU_EVENT_DISABLE_TIMING) == 0;
  });
}

CUresult cuEventDestroy(CUevent event) {
  return Call([&] { Live(event).destroyed = true; });
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  return Call([&] {
    CUstream_st& stream = StreamOf(handle);
    Action action = Live(event).Restart(stream.context);
    event->capture = stream.capture;
    if (event->capture != nullptr) return;
    Enqueue(stream, std::move(action));
    event->work = stream.last;
  });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream handle, unsigned flags) {
  return Call([&] {
    CUstream_st& stream = StreamOf(handle);
    Require(flags == CU_EVENT_RECORD_EXTERNAL && stream.capture != nullptr,
            CUDA_ERROR_NOT_SUPPORTED, "only an external event in a capture is emulated");
    Live(event).Restart(stream.context);
    Enqueue(stream, nullptr);
    stream.capture->nodes.back()->on_launch = [event](std::shared_ptr<Work> work) {
      Live(event).work = std::move(work);
    };
  });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  return Call([&] {
    Action action = Live(event).Restart(context);
    CheckNoCapture(*context);
    event->work = AllWork(*context);
    event->work->action = std::move(action);
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return Call([&] {
    Require(flags == CU_EVENT_WAIT_DEFAULT, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    ++Value("stream_waits");
    CUstream_st& waiting = StreamOf(stream);
    if (Live(event).capture == nullptr) return Enqueue(waiting, nullptr, event->work);
    // The stream joins the capture, whose nodes all run in the order in which they came.
    Require(&waiting != &StreamOf(nullptr) &&
                (waiting.capture == nullptr || waiting.capture == event->capture),
            CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "the stream cannot join the event's capture");
    waiting.capture = event->capture;
  });
}

CUresult cuEventQuery(CUevent event) {
  return Call([&] {
    CheckSafeDuringCapture();
    Require(Live(event).capture == nullptr, CUDA_ERROR_CAPTURED_EVENT, "the event is captured");
    if (++Live(event).queries >= kQueriesThatWait) Finish(event->work);
    CheckHealth(*event->context);
    if (event->pending()) throw Refusal(CUDA_ERROR_NOT_READY, "nothing has waited for the work");
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return Call([&] {
    CheckSafeDuringCapture();
    Require(Live(event).capture == nullptr, CUDA_ERROR_CAPTURED_EVENT, "the event is captured");
    ++Value("synchronizations");
    Finish(event->work);
    CheckHealth(*event->context);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return Call([&] {
    for (CUevent event : {start, end}) {
      Require(Live(event).timed && event->work != nullptr, CUDA_ERROR_INVALID_HANDLE,
              "an event has no timing, or was never recorded");
      if (event->pending()) throw Refusal(CUDA_ERROR_NOT_READY, "nothing has waited for the work");
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}
