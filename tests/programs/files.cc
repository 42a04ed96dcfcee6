// Writes 70,000 bytes through a C++ stream, and reads them back.
#include <fstream>
#include <iomanip>
#include <string>

int main()
{
    std::ofstream out("text");
    for (int i = 0; i < 10000; i++)
        out << std::setw(6) << i << '\n';
    out.close();
    std::ifstream in("text");
    int lines = 0;
    for (std::string line; std::getline(in, line);)
        lines++;
    return lines != 10000;
}
