#include "cinn/compiler/saving/saved_file.h"

#include <fcntl.h>

#include "cinn/backend/cache/code_cache.h"
#include "cinn/common/checksum.h"
#include "cinn/common/files.h"
#include "cinn/common/interrupt.h"
#include "cinn/common/limits.h"
#include "cinn/graph/binary_form.h"

namespace cinn::compiler {
namespace {

/// As in PNG, these bytes show a transfer that has changed line ends or dropped a bit.
constexpr std::string_view kSignature = "\211CINN\r\n\032";
enum Section : uint8_t { kProgram, kOutputNames, kCode, kFirstTensor };
/// A piece is summed while it is still in the cache.
constexpr int64_t kPieceBytes = 1 << 18;

std::string_view BytesOf(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), static_cast<size_t>(tensor.bytes())};
}

std::string EncodeTexts(const std::vector<std::string>& texts) {
  graph::Encoder encoder;
  encoder.Write(texts);
  return std::move(encoder.bytes);
}

std::vector<std::string> DecodeTexts(const Tensor& section) {
  return graph::Decoder(BytesOf(section)).Next<std::vector<std::string>>();
}

class Writer {
 public:
  explicit Writer(std::function<void(std::string_view)> write) : write_(std::move(write)) {}

  void WriteAll(const Executable& executable) {
    const Source& source = executable.source();
    if (std::ssize(source.encoded()) > limits::kProgramBytes)
      throw ValueError("save: expected a program of at most ", limits::kProgramBytes,
                       " bytes without its weights, got ", source.encoded().size());
    Bytes(kSignature);
    Number(graph::kFormatVersion);
    Number(static_cast<int64_t>(kFirstTensor + source.tensor_count()));
    Section(source.encoded());
    Section(EncodeTexts(executable.output_names()));
    Section(EncodeTexts(backend::ExportCode(executable.plan().code)));
    for (size_t i = 0; i < source.tensor_count(); ++i) Section(BytesOf(source.Data(i)));
    Number(checksum_);
  }

 private:
  void Bytes(std::string_view bytes) {
    for (size_t at = 0; at < bytes.size(); at += kPieceBytes) {
      Interruptible::Poll();
      checksum_ = Crc32(bytes.substr(at, kPieceBytes), checksum_);
      write_(bytes.substr(at, kPieceBytes));
    }
  }
  void Number(int64_t number) { Bytes({reinterpret_cast<char*>(&number), sizeof(number)}); }
  void Section(std::string_view bytes) {
    Number(std::ssize(bytes));
    Bytes(bytes);
  }

  std::function<void(std::string_view)> write_;
  uint32_t checksum_ = 0;
};

/// It allocates no more than the file holds, and interprets nothing before the checksum is right.
class Reader {
 public:
  /// `read` gives how many bytes there were.
  Reader(int64_t size, std::function<size_t(std::span<char>)> read)
      : left_(size), read_(std::move(read)) {}

  std::vector<Tensor> Sections() {
    ReadHeader();
    const int64_t count = Number();
    if (count < kFirstTensor || count > kFirstTensor + limits::kValues) throw Damaged();
    std::vector<Tensor> sections;
    while (std::ssize(sections) < count) {
      const int64_t size = Number();
      if (size < 0 || size > left_) throw Damaged();
      if (sections.size() == kProgram && size > limits::kProgramBytes)
        throw ValueError("expected a program of at most ", limits::kProgramBytes,
                         " bytes without its weights, got ", size);
      Fill(sections.emplace_back(UInt(8), std::vector{size}).data(), size);
    }
    const int64_t checksum = checksum_;
    if (Number() != checksum || left_ != 0)
      throw ValueError("it is damaged: its checksum does not match");
    return sections;
  }

  int64_t version() const { return version_; }

 private:
  static Error Damaged() { return ValueError("it is cut short or damaged"); }

  void ReadHeader() {
    if (left_ > limits::kSavedFileBytes)
      throw ValueError("expected at most ", limits::kSavedFileBytes, " bytes, got ", left_);
    std::string signature(std::min(left_, std::ssize(kSignature)), '\0');
    Fill(signature.data(), std::ssize(signature));
    if (!kSignature.starts_with(signature))
      throw ValueError("expected a file that Executable.save or `cinn compile` wrote");
    version_ = Number();
    if (version_ < 1 || version_ > graph::kFormatVersion) {
      throw ValueError("expected a format version from 1 to ", graph::kFormatVersion, ", got ",
                       version_, ": it is damaged, or needs a later release of cinn");
    }
  }

  void Fill(void* data, int64_t size) {
    for (int64_t at = 0; at < size; at += kPieceBytes) {
      Interruptible::Poll();
      const std::span piece(static_cast<char*>(data) + at, std::min(kPieceBytes, size - at));
      if (read_(piece) != piece.size()) throw Damaged();
      checksum_ = Crc32({piece.data(), piece.size()}, checksum_);
    }
    left_ -= size;
  }

  int64_t Number() {
    int64_t number = 0;
    Fill(&number, sizeof(number));
    return number;
  }

  int64_t left_;
  int64_t version_ = 0;
  std::function<size_t(std::span<char>)> read_;
  uint32_t checksum_ = 0;
};

Saved ReadAll(Reader reader) {
  const std::vector<Tensor> sections = reader.Sections();
  return {Source::Decode(BytesOf(sections[kProgram]), std::span(sections).subspan(kFirstTensor),
                         reader.version()),
          DecodeTexts(sections[kOutputNames]), DecodeTexts(sections[kCode])};
}

}  // namespace

void Executable::Save(const std::filesystem::path& path) const {
  WriteAtomically(path, [&](const OpenFile& file) {
    Writer([&](std::string_view bytes) { file.Write(bytes); }).WriteAll(*this);
  });
}

std::string SavedBytes(const Executable& executable) {
  std::string all;
  Writer([&](std::string_view bytes) { all += bytes; }).WriteAll(executable);
  return all;
}

Saved Saved::FromBytes(std::string_view bytes) {
  const auto read = [&](std::span<char> piece) {
    const size_t count = bytes.copy(piece.data(), piece.size());
    bytes.remove_prefix(count);
    return count;
  };
  return Blaming("cannot load the executable", [&] { return ReadAll({std::ssize(bytes), read}); });
}

Saved Saved::FromFile(const std::filesystem::path& path) {
  ExpectRegularFile(path);
  const OpenFile file(path, O_RDONLY, path);
  return Blaming(Str("cannot load ", Quote(path.string())), [&] {
    return ReadAll({file.size(), [&](std::span<char> piece) { return file.Read(piece); }});
  });
}

Executable Saved::Compile() && {
  const std::shared_ptr<const void> offered = backend::ImportCode(std::exchange(code, {}));
  return CompileRewritten(std::move(rewritten)).WithOutputNames(std::move(output_names));
}

Executable Load(const std::filesystem::path& path) { return Saved::FromFile(path).Compile(); }

}  // namespace cinn::compiler
