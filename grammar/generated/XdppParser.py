# Generated from Xdpp.g4 by ANTLR 4.13.2
# encoding: utf-8
from antlr4 import *
from io import StringIO
import sys
if sys.version_info[1] > 5:
	from typing import TextIO
else:
	from typing.io import TextIO

def serializedATN():
    return [
        4,1,95,484,2,0,7,0,2,1,7,1,2,2,7,2,2,3,7,3,2,4,7,4,2,5,7,5,2,6,7,
        6,2,7,7,7,2,8,7,8,2,9,7,9,2,10,7,10,2,11,7,11,2,12,7,12,2,13,7,13,
        2,14,7,14,2,15,7,15,2,16,7,16,2,17,7,17,2,18,7,18,2,19,7,19,2,20,
        7,20,2,21,7,21,2,22,7,22,2,23,7,23,2,24,7,24,2,25,7,25,2,26,7,26,
        2,27,7,27,2,28,7,28,2,29,7,29,1,0,5,0,62,8,0,10,0,12,0,65,9,0,1,
        0,1,0,1,1,1,1,1,1,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,
        2,3,2,84,8,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,3,2,97,
        8,2,1,2,1,2,3,2,101,8,2,1,2,3,2,104,8,2,1,2,1,2,1,2,3,2,109,8,2,
        1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,3,2,123,8,2,1,2,
        1,2,1,2,1,2,5,2,129,8,2,10,2,12,2,132,9,2,1,2,3,2,135,8,2,1,3,1,
        3,1,3,5,3,140,8,3,10,3,12,3,143,9,3,1,4,1,4,1,4,1,4,1,4,1,4,1,4,
        3,4,152,8,4,1,5,1,5,1,5,3,5,157,8,5,5,5,159,8,5,10,5,12,5,162,9,
        5,1,5,1,5,1,6,1,6,1,6,1,6,1,6,3,6,171,8,6,1,6,1,6,1,6,3,6,176,8,
        6,1,6,3,6,179,8,6,1,7,1,7,1,8,1,8,1,8,5,8,186,8,8,10,8,12,8,189,
        9,8,1,9,1,9,1,9,1,9,1,9,1,9,5,9,197,8,9,10,9,12,9,200,9,9,1,9,1,
        9,1,9,3,9,205,8,9,1,10,1,10,1,10,1,10,3,10,211,8,10,1,10,1,10,3,
        10,215,8,10,1,11,1,11,1,11,5,11,220,8,11,10,11,12,11,223,9,11,1,
        12,1,12,1,12,5,12,228,8,12,10,12,12,12,231,9,12,1,13,5,13,234,8,
        13,10,13,12,13,237,9,13,1,13,1,13,1,13,1,13,1,13,3,13,244,8,13,1,
        14,1,14,1,14,1,14,1,14,1,14,1,14,3,14,253,8,14,1,14,1,14,1,14,1,
        14,1,14,1,14,3,14,261,8,14,1,14,1,14,1,14,3,14,266,8,14,3,14,268,
        8,14,1,14,1,14,1,14,1,14,1,14,1,14,1,14,5,14,277,8,14,10,14,12,14,
        280,9,14,1,14,1,14,3,14,284,8,14,1,14,1,14,1,14,3,14,289,8,14,1,
        14,1,14,1,14,1,14,1,14,3,14,296,8,14,1,15,1,15,1,16,1,16,3,16,302,
        8,16,1,17,1,17,1,17,5,17,307,8,17,10,17,12,17,310,9,17,1,18,3,18,
        313,8,18,1,18,1,18,1,19,1,19,1,19,1,19,1,19,1,19,1,19,1,19,1,19,
        1,19,3,19,327,8,19,1,19,1,19,3,19,331,8,19,3,19,333,8,19,1,19,1,
        19,1,19,1,19,1,19,3,19,340,8,19,1,19,1,19,1,19,1,19,3,19,346,8,19,
        3,19,348,8,19,1,19,1,19,1,19,1,19,1,19,3,19,355,8,19,1,19,1,19,3,
        19,359,8,19,1,19,1,19,1,19,1,19,1,19,1,19,1,19,3,19,368,8,19,1,19,
        1,19,3,19,372,8,19,3,19,374,8,19,3,19,376,8,19,1,20,1,20,1,20,1,
        20,1,20,3,20,383,8,20,1,20,1,20,1,20,3,20,388,8,20,1,20,1,20,1,20,
        1,20,5,20,394,8,20,10,20,12,20,397,9,20,3,20,399,8,20,1,20,1,20,
        3,20,403,8,20,1,21,1,21,1,21,1,21,1,21,3,21,410,8,21,3,21,412,8,
        21,1,22,1,22,1,23,1,23,1,24,1,24,1,24,1,24,1,24,3,24,423,8,24,1,
        24,1,24,1,24,1,24,1,24,3,24,430,8,24,1,24,1,24,1,24,1,24,3,24,436,
        8,24,3,24,438,8,24,1,25,1,25,1,25,1,25,1,25,5,25,445,8,25,10,25,
        12,25,448,9,25,1,26,1,26,1,26,1,26,3,26,454,8,26,1,26,1,26,3,26,
        458,8,26,1,27,1,27,1,27,1,27,1,27,1,27,1,27,1,27,1,27,1,27,1,27,
        5,27,471,8,27,10,27,12,27,474,9,27,3,27,476,8,27,1,28,1,28,3,28,
        480,8,28,1,29,1,29,1,29,0,0,30,0,2,4,6,8,10,12,14,16,18,20,22,24,
        26,28,30,32,34,36,38,40,42,44,46,48,50,52,54,56,58,0,14,2,0,59,59,
        77,77,2,0,34,34,60,60,2,0,5,5,36,36,1,0,86,87,2,0,85,85,91,91,1,
        0,85,86,2,0,39,39,49,49,1,0,12,17,3,0,31,31,34,34,60,60,2,0,22,22,
        28,28,2,0,85,85,88,88,3,0,34,34,41,41,60,60,2,0,85,85,89,89,3,0,
        21,55,57,84,89,89,552,0,63,1,0,0,0,2,68,1,0,0,0,4,134,1,0,0,0,6,
        136,1,0,0,0,8,151,1,0,0,0,10,153,1,0,0,0,12,178,1,0,0,0,14,180,1,
        0,0,0,16,182,1,0,0,0,18,204,1,0,0,0,20,206,1,0,0,0,22,216,1,0,0,
        0,24,224,1,0,0,0,26,235,1,0,0,0,28,295,1,0,0,0,30,297,1,0,0,0,32,
        301,1,0,0,0,34,303,1,0,0,0,36,312,1,0,0,0,38,375,1,0,0,0,40,377,
        1,0,0,0,42,404,1,0,0,0,44,413,1,0,0,0,46,415,1,0,0,0,48,437,1,0,
        0,0,50,439,1,0,0,0,52,453,1,0,0,0,54,475,1,0,0,0,56,479,1,0,0,0,
        58,481,1,0,0,0,60,62,3,4,2,0,61,60,1,0,0,0,62,65,1,0,0,0,63,61,1,
        0,0,0,63,64,1,0,0,0,64,66,1,0,0,0,65,63,1,0,0,0,66,67,5,0,0,1,67,
        1,1,0,0,0,68,69,3,50,25,0,69,70,5,0,0,1,70,3,1,0,0,0,71,72,5,48,
        0,0,72,135,5,91,0,0,73,74,5,69,0,0,74,75,3,56,28,0,75,76,5,1,0,0,
        76,77,3,6,3,0,77,135,1,0,0,0,78,79,5,35,0,0,79,80,5,69,0,0,80,83,
        3,56,28,0,81,82,5,70,0,0,82,84,5,85,0,0,83,81,1,0,0,0,83,84,1,0,
        0,0,84,135,1,0,0,0,85,86,5,51,0,0,86,87,3,56,28,0,87,88,5,1,0,0,
        88,89,3,22,11,0,89,135,1,0,0,0,90,91,5,67,0,0,91,92,3,56,28,0,92,
        93,5,2,0,0,93,96,3,38,19,0,94,95,5,46,0,0,95,97,3,22,11,0,96,94,
        1,0,0,0,96,97,1,0,0,0,97,100,1,0,0,0,98,99,7,0,0,0,99,101,3,40,20,
        0,100,98,1,0,0,0,100,101,1,0,0,0,101,103,1,0,0,0,102,104,5,52,0,
        0,103,102,1,0,0,0,103,104,1,0,0,0,104,135,1,0,0,0,105,106,5,33,0,
        0,106,108,7,1,0,0,107,109,5,52,0,0,108,107,1,0,0,0,108,109,1,0,0,
        0,109,135,1,0,0,0,110,111,5,57,0,0,111,112,5,46,0,0,112,135,3,22,
        11,0,113,114,5,76,0,0,114,115,5,66,0,0,115,135,5,85,0,0,116,117,
        5,25,0,0,117,118,5,91,0,0,118,119,5,2,0,0,119,122,3,46,23,0,120,
        121,5,46,0,0,121,123,3,22,11,0,122,120,1,0,0,0,122,123,1,0,0,0,123,
        135,1,0,0,0,124,125,5,74,0,0,125,126,5,91,0,0,126,130,5,3,0,0,127,
        129,3,48,24,0,128,127,1,0,0,0,129,132,1,0,0,0,130,128,1,0,0,0,130,
        131,1,0,0,0,131,133,1,0,0,0,132,130,1,0,0,0,133,135,5,4,0,0,134,
        71,1,0,0,0,134,73,1,0,0,0,134,78,1,0,0,0,134,85,1,0,0,0,134,90,1,
        0,0,0,134,105,1,0,0,0,134,110,1,0,0,0,134,113,1,0,0,0,134,116,1,
        0,0,0,134,124,1,0,0,0,135,5,1,0,0,0,136,141,3,8,4,0,137,138,7,2,
        0,0,138,140,3,8,4,0,139,137,1,0,0,0,140,143,1,0,0,0,141,139,1,0,
        0,0,141,142,1,0,0,0,142,7,1,0,0,0,143,141,1,0,0,0,144,152,3,16,8,
        0,145,152,3,10,5,0,146,147,5,6,0,0,147,148,3,6,3,0,148,149,5,7,0,
        0,149,152,1,0,0,0,150,152,3,56,28,0,151,144,1,0,0,0,151,145,1,0,
        0,0,151,146,1,0,0,0,151,150,1,0,0,0,152,9,1,0,0,0,153,160,5,3,0,
        0,154,156,3,12,6,0,155,157,5,8,0,0,156,155,1,0,0,0,156,157,1,0,0,
        0,157,159,1,0,0,0,158,154,1,0,0,0,159,162,1,0,0,0,160,158,1,0,0,
        0,160,161,1,0,0,0,161,163,1,0,0,0,162,160,1,0,0,0,163,164,5,4,0,
        0,164,11,1,0,0,0,165,170,3,14,7,0,166,167,5,9,0,0,167,171,5,85,0,
        0,168,169,5,10,0,0,169,171,3,14,7,0,170,166,1,0,0,0,170,168,1,0,
        0,0,170,171,1,0,0,0,171,179,1,0,0,0,172,175,5,85,0,0,173,174,5,10,
        0,0,174,176,5,85,0,0,175,173,1,0,0,0,175,176,1,0,0,0,176,179,1,0,
        0,0,177,179,3,56,28,0,178,165,1,0,0,0,178,172,1,0,0,0,178,177,1,
        0,0,0,179,13,1,0,0,0,180,181,7,3,0,0,181,15,1,0,0,0,182,183,5,38,
        0,0,183,187,5,91,0,0,184,186,3,18,9,0,185,184,1,0,0,0,186,189,1,
        0,0,0,187,185,1,0,0,0,187,188,1,0,0,0,188,17,1,0,0,0,189,187,1,0,
        0,0,190,191,5,37,0,0,191,205,7,4,0,0,192,193,5,79,0,0,193,198,3,
        20,10,0,194,195,5,24,0,0,195,197,3,20,10,0,196,194,1,0,0,0,197,200,
        1,0,0,0,198,196,1,0,0,0,198,199,1,0,0,0,199,205,1,0,0,0,200,198,
        1,0,0,0,201,202,5,54,0,0,202,205,5,85,0,0,203,205,5,50,0,0,204,190,
        1,0,0,0,204,192,1,0,0,0,204,201,1,0,0,0,204,203,1,0,0,0,205,19,1,
        0,0,0,206,207,7,4,0,0,207,214,3,30,15,0,208,215,5,91,0,0,209,211,
        5,10,0,0,210,209,1,0,0,0,210,211,1,0,0,0,211,212,1,0,0,0,212,215,
        7,5,0,0,213,215,3,56,28,0,214,208,1,0,0,0,214,210,1,0,0,0,214,213,
        1,0,0,0,215,21,1,0,0,0,216,221,3,24,12,0,217,218,5,58,0,0,218,220,
        3,24,12,0,219,217,1,0,0,0,220,223,1,0,0,0,221,219,1,0,0,0,221,222,
        1,0,0,0,222,23,1,0,0,0,223,221,1,0,0,0,224,229,3,26,13,0,225,226,
        5,24,0,0,226,228,3,26,13,0,227,225,1,0,0,0,228,231,1,0,0,0,229,227,
        1,0,0,0,229,230,1,0,0,0,230,25,1,0,0,0,231,229,1,0,0,0,232,234,5,
        56,0,0,233,232,1,0,0,0,234,237,1,0,0,0,235,233,1,0,0,0,235,236,1,
        0,0,0,236,243,1,0,0,0,237,235,1,0,0,0,238,244,3,28,14,0,239,240,
        5,6,0,0,240,241,3,22,11,0,241,242,5,7,0,0,242,244,1,0,0,0,243,238,
        1,0,0,0,243,239,1,0,0,0,244,27,1,0,0,0,245,246,5,61,0,0,246,247,
        5,26,0,0,247,248,5,85,0,0,248,249,3,30,15,0,249,252,3,36,18,0,250,
        251,5,53,0,0,251,253,3,36,18,0,252,250,1,0,0,0,252,253,1,0,0,0,253,
        296,1,0,0,0,254,255,5,61,0,0,255,256,5,81,0,0,256,267,3,36,18,0,
        257,260,5,82,0,0,258,259,5,83,0,0,259,261,5,85,0,0,260,258,1,0,0,
        0,260,261,1,0,0,0,261,268,1,0,0,0,262,263,5,83,0,0,263,265,5,85,
        0,0,264,266,5,82,0,0,265,264,1,0,0,0,265,266,1,0,0,0,266,268,1,0,
        0,0,267,257,1,0,0,0,267,262,1,0,0,0,267,268,1,0,0,0,268,296,1,0,
        0,0,269,270,5,42,0,0,270,296,7,6,0,0,271,272,3,32,16,0,272,273,3,
        30,15,0,273,278,3,12,6,0,274,275,5,11,0,0,275,277,3,32,16,0,276,
        274,1,0,0,0,277,280,1,0,0,0,278,276,1,0,0,0,278,279,1,0,0,0,279,
        296,1,0,0,0,280,278,1,0,0,0,281,283,3,32,16,0,282,284,5,56,0,0,283,
        282,1,0,0,0,283,284,1,0,0,0,284,285,1,0,0,0,285,288,5,47,0,0,286,
        289,3,10,5,0,287,289,3,12,6,0,288,286,1,0,0,0,288,287,1,0,0,0,289,
        296,1,0,0,0,290,291,3,32,16,0,291,292,5,43,0,0,292,293,3,34,17,0,
        293,296,1,0,0,0,294,296,3,32,16,0,295,245,1,0,0,0,295,254,1,0,0,
        0,295,269,1,0,0,0,295,271,1,0,0,0,295,281,1,0,0,0,295,290,1,0,0,
        0,295,294,1,0,0,0,296,29,1,0,0,0,297,298,7,7,0,0,298,31,1,0,0,0,
        299,302,5,90,0,0,300,302,3,58,29,0,301,299,1,0,0,0,301,300,1,0,0,
        0,302,33,1,0,0,0,303,308,3,56,28,0,304,305,5,11,0,0,305,307,3,56,
        28,0,306,304,1,0,0,0,307,310,1,0,0,0,308,306,1,0,0,0,308,309,1,0,
        0,0,309,35,1,0,0,0,310,308,1,0,0,0,311,313,5,44,0,0,312,311,1,0,
        0,0,312,313,1,0,0,0,313,314,1,0,0,0,314,315,5,91,0,0,315,37,1,0,
        0,0,316,376,7,8,0,0,317,318,7,9,0,0,318,319,3,56,28,0,319,320,5,
        40,0,0,320,321,3,44,22,0,321,376,1,0,0,0,322,332,5,72,0,0,323,333,
        5,23,0,0,324,325,5,68,0,0,325,327,3,44,22,0,326,324,1,0,0,0,326,
        327,1,0,0,0,327,330,1,0,0,0,328,329,5,45,0,0,329,331,3,44,22,0,330,
        328,1,0,0,0,330,331,1,0,0,0,331,333,1,0,0,0,332,323,1,0,0,0,332,
        326,1,0,0,0,333,376,1,0,0,0,334,347,5,73,0,0,335,336,5,55,0,0,336,
        339,5,85,0,0,337,338,5,80,0,0,338,340,5,85,0,0,339,337,1,0,0,0,339,
        340,1,0,0,0,340,348,1,0,0,0,341,342,5,80,0,0,342,345,5,85,0,0,343,
        344,5,55,0,0,344,346,5,85,0,0,345,343,1,0,0,0,345,346,1,0,0,0,346,
        348,1,0,0,0,347,335,1,0,0,0,347,341,1,0,0,0,347,348,1,0,0,0,348,
        376,1,0,0,0,349,350,5,71,0,0,350,351,5,32,0,0,351,354,3,10,5,0,352,
        353,5,30,0,0,353,355,3,56,28,0,354,352,1,0,0,0,354,355,1,0,0,0,355,
        358,1,0,0,0,356,357,5,64,0,0,357,359,5,85,0,0,358,356,1,0,0,0,358,
        359,1,0,0,0,359,376,1,0,0,0,360,361,5,65,0,0,361,376,5,91,0,0,362,
        363,5,27,0,0,363,373,3,56,28,0,364,365,5,84,0,0,365,367,5,89,0,0,
        366,368,5,85,0,0,367,366,1,0,0,0,367,368,1,0,0,0,368,371,1,0,0,0,
        369,370,5,89,0,0,370,372,3,12,6,0,371,369,1,0,0,0,371,372,1,0,0,
        0,372,374,1,0,0,0,373,364,1,0,0,0,373,374,1,0,0,0,374,376,1,0,0,
        0,375,316,1,0,0,0,375,317,1,0,0,0,375,322,1,0,0,0,375,334,1,0,0,
        0,375,349,1,0,0,0,375,360,1,0,0,0,375,362,1,0,0,0,376,39,1,0,0,0,
        377,387,3,44,22,0,378,379,5,9,0,0,379,382,3,56,28,0,380,381,5,29,
        0,0,381,383,3,44,22,0,382,380,1,0,0,0,382,383,1,0,0,0,383,388,1,
        0,0,0,384,385,5,63,0,0,385,386,5,47,0,0,386,388,3,44,22,0,387,378,
        1,0,0,0,387,384,1,0,0,0,388,398,1,0,0,0,389,390,5,62,0,0,390,395,
        3,42,21,0,391,392,5,8,0,0,392,394,3,42,21,0,393,391,1,0,0,0,394,
        397,1,0,0,0,395,393,1,0,0,0,395,396,1,0,0,0,396,399,1,0,0,0,397,
        395,1,0,0,0,398,389,1,0,0,0,398,399,1,0,0,0,399,402,1,0,0,0,400,
        401,5,76,0,0,401,403,5,85,0,0,402,400,1,0,0,0,402,403,1,0,0,0,403,
        41,1,0,0,0,404,411,3,56,28,0,405,406,5,9,0,0,406,409,5,85,0,0,407,
        408,5,9,0,0,408,410,5,85,0,0,409,407,1,0,0,0,409,410,1,0,0,0,410,
        412,1,0,0,0,411,405,1,0,0,0,411,412,1,0,0,0,412,43,1,0,0,0,413,414,
        7,10,0,0,414,45,1,0,0,0,415,416,7,11,0,0,416,47,1,0,0,0,417,418,
        5,21,0,0,418,419,3,56,28,0,419,422,3,12,6,0,420,421,5,40,0,0,421,
        423,3,44,22,0,422,420,1,0,0,0,422,423,1,0,0,0,423,438,1,0,0,0,424,
        425,5,78,0,0,425,438,3,44,22,0,426,429,3,50,25,0,427,428,5,75,0,
        0,428,430,5,85,0,0,429,427,1,0,0,0,429,430,1,0,0,0,430,431,1,0,0,
        0,431,432,5,18,0,0,432,435,3,46,23,0,433,434,5,30,0,0,434,436,3,
        56,28,0,435,433,1,0,0,0,435,436,1,0,0,0,436,438,1,0,0,0,437,417,
        1,0,0,0,437,424,1,0,0,0,437,426,1,0,0,0,438,49,1,0,0,0,439,440,7,
        12,0,0,440,441,3,52,26,0,441,442,5,16,0,0,442,446,3,52,26,0,443,
        445,3,54,27,0,444,443,1,0,0,0,445,448,1,0,0,0,446,444,1,0,0,0,446,
        447,1,0,0,0,447,51,1,0,0,0,448,446,1,0,0,0,449,454,3,14,7,0,450,
        451,5,19,0,0,451,452,5,87,0,0,452,454,5,20,0,0,453,449,1,0,0,0,453,
        450,1,0,0,0,454,457,1,0,0,0,455,456,5,2,0,0,456,458,5,85,0,0,457,
        455,1,0,0,0,457,458,1,0,0,0,458,53,1,0,0,0,459,460,5,61,0,0,460,
        476,3,36,18,0,461,476,5,85,0,0,462,476,5,55,0,0,463,476,5,65,0,0,
        464,476,5,42,0,0,465,476,5,39,0,0,466,476,5,49,0,0,467,472,5,89,
        0,0,468,469,5,11,0,0,469,471,5,89,0,0,470,468,1,0,0,0,471,474,1,
        0,0,0,472,470,1,0,0,0,472,473,1,0,0,0,473,476,1,0,0,0,474,472,1,
        0,0,0,475,459,1,0,0,0,475,461,1,0,0,0,475,462,1,0,0,0,475,463,1,
        0,0,0,475,464,1,0,0,0,475,465,1,0,0,0,475,466,1,0,0,0,475,467,1,
        0,0,0,476,55,1,0,0,0,477,480,3,58,29,0,478,480,5,56,0,0,479,477,
        1,0,0,0,479,478,1,0,0,0,480,57,1,0,0,0,481,482,7,13,0,0,482,59,1,
        0,0,0,65,63,83,96,100,103,108,122,130,134,141,151,156,160,170,175,
        178,187,198,204,210,214,221,229,235,243,252,260,265,267,278,283,
        288,295,301,308,312,326,330,332,339,345,347,354,358,367,371,373,
        375,382,387,395,398,402,409,411,422,429,435,437,446,453,457,472,
        475,479
    ]

class XdppParser ( Parser ):

    grammarFileName = "Xdpp.g4"

    atn = ATNDeserializer().deserialize(serializedATN())

    decisionsToDFA = [ DFA(ds, i) for i, ds in enumerate(atn.decisionToState) ]

    sharedContextCache = PredictionContextCache()

    literalNames = [ "<INVALID>", "'='", "':'", "'{'", "'}'", "'+'", "'('", 
                     "')'", "','", "'/'", "'-'", "'|'", "'=='", "'!='", 
                     "'<'", "'<='", "'>'", "'>='", "'=>'", "'['", "']'", 
                     "'add'", "'admit'", "'always'", "'and'", "'assert'", 
                     "'at'", "'balance'", "'ban'", "'burst'", "'by'", "'count'", 
                     "'cpus'", "'default'", "'drop'", "'dynamic'", "'except'", 
                     "'field'", "'file'", "'first'", "'for'", "'forward'", 
                     "'fragment'", "'has'", "'hex'", "'hold'", "'if'", "'in'", 
                     "'include'", "'later'", "'lenient'", "'let'", "'log'", 
                     "'mask'", "'min'", "'mss'", "'not'", "'notrack'", "'or'", 
                     "'over'", "'pass'", "'payload'", "'per'", "'ports'", 
                     "'queue'", "'redirect'", "'replies'", "'rule'", "'sample'", 
                     "'set'", "'size'", "'steer'", "'syncookie'", "'synproxy'", 
                     "'test'", "'times'", "'track'", "'under'", "'wait'", 
                     "'where'", "'wscale'", "'contains'", "'nocase'", "'within'", 
                     "'via'" ]

    symbolicNames = [ "<INVALID>", "<INVALID>", "<INVALID>", "<INVALID>", 
                      "<INVALID>", "<INVALID>", "<INVALID>", "<INVALID>", 
                      "<INVALID>", "<INVALID>", "<INVALID>", "<INVALID>", 
                      "<INVALID>", "<INVALID>", "<INVALID>", "<INVALID>", 
                      "<INVALID>", "<INVALID>", "<INVALID>", "<INVALID>", 
                      "<INVALID>", "ADD", "ADMIT", "ALWAYS", "AND", "ASSERT", 
                      "AT", "BALANCE", "BAN", "BURST", "BY", "COUNT", "CPUS", 
                      "DEFAULT", "DROP", "DYNAMIC", "EXCEPT", "FIELD", "FILE", 
                      "FIRST", "FOR", "FORWARD", "FRAGMENT", "HAS", "HEX", 
                      "HOLD", "IF", "IN", "INCLUDE", "LATER", "LENIENT", 
                      "LET", "LOG", "MASK", "MIN", "MSS", "NOT", "NOTRACK", 
                      "OR", "OVER", "PASS", "PAYLOAD", "PER", "PORTS", "QUEUE", 
                      "REDIRECT", "REPLIES", "RULE", "SAMPLE", "SET", "SIZE", 
                      "STEER", "SYNCOOKIE", "SYNPROXY", "TEST", "TIMES", 
                      "TRACK", "UNDER", "WAIT", "WHERE", "WSCALE", "CONTAINS", 
                      "NOCASE", "WITHIN", "VIA", "NUMBER", "IPV4", "IPV6", 
                      "QUANTITY", "NAME", "DOTTED_NAME", "STRING", "COMMENT", 
                      "SPACE", "OPEN_STRING", "STRAY" ]

    RULE_policy = 0
    RULE_lonePacket = 1
    RULE_statement = 2
    RULE_setExpression = 3
    RULE_setTerm = 4
    RULE_literal = 5
    RULE_item = 6
    RULE_address = 7
    RULE_listFile = 8
    RULE_listOption = 9
    RULE_listFilter = 10
    RULE_condition = 11
    RULE_conjunction = 12
    RULE_negation = 13
    RULE_comparison = 14
    RULE_comparator = 15
    RULE_operand = 16
    RULE_flags = 17
    RULE_data = 18
    RULE_action = 19
    RULE_meter = 20
    RULE_meterKey = 21
    RULE_amount = 22
    RULE_verdict = 23
    RULE_step = 24
    RULE_packet = 25
    RULE_endpoint = 26
    RULE_detail = 27
    RULE_name = 28
    RULE_word = 29

    ruleNames =  [ "policy", "lonePacket", "statement", "setExpression", 
                   "setTerm", "literal", "item", "address", "listFile", 
                   "listOption", "listFilter", "condition", "conjunction", 
                   "negation", "comparison", "comparator", "operand", "flags", 
                   "data", "action", "meter", "meterKey", "amount", "verdict", 
                   "step", "packet", "endpoint", "detail", "name", "word" ]

    EOF = Token.EOF
    T__0=1
    T__1=2
    T__2=3
    T__3=4
    T__4=5
    T__5=6
    T__6=7
    T__7=8
    T__8=9
    T__9=10
    T__10=11
    T__11=12
    T__12=13
    T__13=14
    T__14=15
    T__15=16
    T__16=17
    T__17=18
    T__18=19
    T__19=20
    ADD=21
    ADMIT=22
    ALWAYS=23
    AND=24
    ASSERT=25
    AT=26
    BALANCE=27
    BAN=28
    BURST=29
    BY=30
    COUNT=31
    CPUS=32
    DEFAULT=33
    DROP=34
    DYNAMIC=35
    EXCEPT=36
    FIELD=37
    FILE=38
    FIRST=39
    FOR=40
    FORWARD=41
    FRAGMENT=42
    HAS=43
    HEX=44
    HOLD=45
    IF=46
    IN=47
    INCLUDE=48
    LATER=49
    LENIENT=50
    LET=51
    LOG=52
    MASK=53
    MIN=54
    MSS=55
    NOT=56
    NOTRACK=57
    OR=58
    OVER=59
    PASS=60
    PAYLOAD=61
    PER=62
    PORTS=63
    QUEUE=64
    REDIRECT=65
    REPLIES=66
    RULE=67
    SAMPLE=68
    SET=69
    SIZE=70
    STEER=71
    SYNCOOKIE=72
    SYNPROXY=73
    TEST=74
    TIMES=75
    TRACK=76
    UNDER=77
    WAIT=78
    WHERE=79
    WSCALE=80
    CONTAINS=81
    NOCASE=82
    WITHIN=83
    VIA=84
    NUMBER=85
    IPV4=86
    IPV6=87
    QUANTITY=88
    NAME=89
    DOTTED_NAME=90
    STRING=91
    COMMENT=92
    SPACE=93
    OPEN_STRING=94
    STRAY=95

    def __init__(self, input:TokenStream, output:TextIO = sys.stdout):
        super().__init__(input, output)
        self.checkVersion("4.13.2")
        self._interp = ParserATNSimulator(self, self.atn, self.decisionsToDFA, self.sharedContextCache)
        self._predicates = None




    class PolicyContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def EOF(self):
            return self.getToken(XdppParser.EOF, 0)

        def statement(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.StatementContext)
            else:
                return self.getTypedRuleContext(XdppParser.StatementContext,i)


        def getRuleIndex(self):
            return XdppParser.RULE_policy




    def policy(self):

        localctx = XdppParser.PolicyContext(self, self._ctx, self.state)
        self.enterRule(localctx, 0, self.RULE_policy)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 63
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while ((((_la - 25)) & ~0x3f) == 0 and ((1 << (_la - 25)) & 2836744370128129) != 0):
                self.state = 60
                self.statement()
                self.state = 65
                self._errHandler.sync(self)
                _la = self._input.LA(1)

            self.state = 66
            self.match(XdppParser.EOF)
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class LonePacketContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def packet(self):
            return self.getTypedRuleContext(XdppParser.PacketContext,0)


        def EOF(self):
            return self.getToken(XdppParser.EOF, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_lonePacket




    def lonePacket(self):

        localctx = XdppParser.LonePacketContext(self, self._ctx, self.state)
        self.enterRule(localctx, 2, self.RULE_lonePacket)
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 68
            self.packet()
            self.state = 69
            self.match(XdppParser.EOF)
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class StatementContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser


        def getRuleIndex(self):
            return XdppParser.RULE_statement

     
        def copyFrom(self, ctx:ParserRuleContext):
            super().copyFrom(ctx)



    class IncludeContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def INCLUDE(self):
            return self.getToken(XdppParser.INCLUDE, 0)
        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)


    class DefaultContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def DEFAULT(self):
            return self.getToken(XdppParser.DEFAULT, 0)
        def PASS(self):
            return self.getToken(XdppParser.PASS, 0)
        def DROP(self):
            return self.getToken(XdppParser.DROP, 0)
        def LOG(self):
            return self.getToken(XdppParser.LOG, 0)


    class TestContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def TEST(self):
            return self.getToken(XdppParser.TEST, 0)
        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)
        def step(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.StepContext)
            else:
                return self.getTypedRuleContext(XdppParser.StepContext,i)



    class NotrackContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def NOTRACK(self):
            return self.getToken(XdppParser.NOTRACK, 0)
        def IF(self):
            return self.getToken(XdppParser.IF, 0)
        def condition(self):
            return self.getTypedRuleContext(XdppParser.ConditionContext,0)



    class NamedRuleContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def RULE(self):
            return self.getToken(XdppParser.RULE, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def action(self):
            return self.getTypedRuleContext(XdppParser.ActionContext,0)

        def IF(self):
            return self.getToken(XdppParser.IF, 0)
        def condition(self):
            return self.getTypedRuleContext(XdppParser.ConditionContext,0)

        def meter(self):
            return self.getTypedRuleContext(XdppParser.MeterContext,0)

        def LOG(self):
            return self.getToken(XdppParser.LOG, 0)
        def OVER(self):
            return self.getToken(XdppParser.OVER, 0)
        def UNDER(self):
            return self.getToken(XdppParser.UNDER, 0)


    class TrackRepliesContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def TRACK(self):
            return self.getToken(XdppParser.TRACK, 0)
        def REPLIES(self):
            return self.getToken(XdppParser.REPLIES, 0)
        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)


    class LetContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def LET(self):
            return self.getToken(XdppParser.LET, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def condition(self):
            return self.getTypedRuleContext(XdppParser.ConditionContext,0)



    class AssertionContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def ASSERT(self):
            return self.getToken(XdppParser.ASSERT, 0)
        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)
        def verdict(self):
            return self.getTypedRuleContext(XdppParser.VerdictContext,0)

        def IF(self):
            return self.getToken(XdppParser.IF, 0)
        def condition(self):
            return self.getTypedRuleContext(XdppParser.ConditionContext,0)



    class StaticSetContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def SET(self):
            return self.getToken(XdppParser.SET, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def setExpression(self):
            return self.getTypedRuleContext(XdppParser.SetExpressionContext,0)



    class DynamicSetContext(StatementContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StatementContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def DYNAMIC(self):
            return self.getToken(XdppParser.DYNAMIC, 0)
        def SET(self):
            return self.getToken(XdppParser.SET, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def SIZE(self):
            return self.getToken(XdppParser.SIZE, 0)
        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)



    def statement(self):

        localctx = XdppParser.StatementContext(self, self._ctx, self.state)
        self.enterRule(localctx, 4, self.RULE_statement)
        self._la = 0 # Token type
        try:
            self.state = 134
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [48]:
                localctx = XdppParser.IncludeContext(self, localctx)
                self.enterOuterAlt(localctx, 1)
                self.state = 71
                self.match(XdppParser.INCLUDE)
                self.state = 72
                self.match(XdppParser.STRING)
                pass
            elif token in [69]:
                localctx = XdppParser.StaticSetContext(self, localctx)
                self.enterOuterAlt(localctx, 2)
                self.state = 73
                self.match(XdppParser.SET)
                self.state = 74
                self.name()
                self.state = 75
                self.match(XdppParser.T__0)
                self.state = 76
                self.setExpression()
                pass
            elif token in [35]:
                localctx = XdppParser.DynamicSetContext(self, localctx)
                self.enterOuterAlt(localctx, 3)
                self.state = 78
                self.match(XdppParser.DYNAMIC)
                self.state = 79
                self.match(XdppParser.SET)
                self.state = 80
                self.name()
                self.state = 83
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==70:
                    self.state = 81
                    self.match(XdppParser.SIZE)
                    self.state = 82
                    self.match(XdppParser.NUMBER)


                pass
            elif token in [51]:
                localctx = XdppParser.LetContext(self, localctx)
                self.enterOuterAlt(localctx, 4)
                self.state = 85
                self.match(XdppParser.LET)
                self.state = 86
                self.name()
                self.state = 87
                self.match(XdppParser.T__0)
                self.state = 88
                self.condition()
                pass
            elif token in [67]:
                localctx = XdppParser.NamedRuleContext(self, localctx)
                self.enterOuterAlt(localctx, 5)
                self.state = 90
                self.match(XdppParser.RULE)
                self.state = 91
                self.name()
                self.state = 92
                self.match(XdppParser.T__1)
                self.state = 93
                self.action()
                self.state = 96
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==46:
                    self.state = 94
                    self.match(XdppParser.IF)
                    self.state = 95
                    self.condition()


                self.state = 100
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==59 or _la==77:
                    self.state = 98
                    _la = self._input.LA(1)
                    if not(_la==59 or _la==77):
                        self._errHandler.recoverInline(self)
                    else:
                        self._errHandler.reportMatch(self)
                        self.consume()
                    self.state = 99
                    self.meter()


                self.state = 103
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==52:
                    self.state = 102
                    self.match(XdppParser.LOG)


                pass
            elif token in [33]:
                localctx = XdppParser.DefaultContext(self, localctx)
                self.enterOuterAlt(localctx, 6)
                self.state = 105
                self.match(XdppParser.DEFAULT)
                self.state = 106
                _la = self._input.LA(1)
                if not(_la==34 or _la==60):
                    self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                self.state = 108
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==52:
                    self.state = 107
                    self.match(XdppParser.LOG)


                pass
            elif token in [57]:
                localctx = XdppParser.NotrackContext(self, localctx)
                self.enterOuterAlt(localctx, 7)
                self.state = 110
                self.match(XdppParser.NOTRACK)
                self.state = 111
                self.match(XdppParser.IF)
                self.state = 112
                self.condition()
                pass
            elif token in [76]:
                localctx = XdppParser.TrackRepliesContext(self, localctx)
                self.enterOuterAlt(localctx, 8)
                self.state = 113
                self.match(XdppParser.TRACK)
                self.state = 114
                self.match(XdppParser.REPLIES)
                self.state = 115
                self.match(XdppParser.NUMBER)
                pass
            elif token in [25]:
                localctx = XdppParser.AssertionContext(self, localctx)
                self.enterOuterAlt(localctx, 9)
                self.state = 116
                self.match(XdppParser.ASSERT)
                self.state = 117
                self.match(XdppParser.STRING)
                self.state = 118
                self.match(XdppParser.T__1)
                self.state = 119
                self.verdict()
                self.state = 122
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==46:
                    self.state = 120
                    self.match(XdppParser.IF)
                    self.state = 121
                    self.condition()


                pass
            elif token in [74]:
                localctx = XdppParser.TestContext(self, localctx)
                self.enterOuterAlt(localctx, 10)
                self.state = 124
                self.match(XdppParser.TEST)
                self.state = 125
                self.match(XdppParser.STRING)
                self.state = 126
                self.match(XdppParser.T__2)
                self.state = 130
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                while _la==21 or ((((_la - 78)) & ~0x3f) == 0 and ((1 << (_la - 78)) & 2177) != 0):
                    self.state = 127
                    self.step()
                    self.state = 132
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)

                self.state = 133
                self.match(XdppParser.T__3)
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class SetExpressionContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser
            self.s5 = None # Token
            self.operators = list() # of Tokens
            self._EXCEPT = None # Token
            self._tset231 = None # Token

        def setTerm(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.SetTermContext)
            else:
                return self.getTypedRuleContext(XdppParser.SetTermContext,i)


        def EXCEPT(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.EXCEPT)
            else:
                return self.getToken(XdppParser.EXCEPT, i)

        def getRuleIndex(self):
            return XdppParser.RULE_setExpression




    def setExpression(self):

        localctx = XdppParser.SetExpressionContext(self, self._ctx, self.state)
        self.enterRule(localctx, 6, self.RULE_setExpression)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 136
            self.setTerm()
            self.state = 141
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while _la==5 or _la==36:
                self.state = 137
                localctx._tset231 = self._input.LT(1)
                _la = self._input.LA(1)
                if not(_la==5 or _la==36):
                    localctx._tset231 = self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                localctx.operators.append(localctx._tset231)
                self.state = 138
                self.setTerm()
                self.state = 143
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class SetTermContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def listFile(self):
            return self.getTypedRuleContext(XdppParser.ListFileContext,0)


        def literal(self):
            return self.getTypedRuleContext(XdppParser.LiteralContext,0)


        def setExpression(self):
            return self.getTypedRuleContext(XdppParser.SetExpressionContext,0)


        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)


        def getRuleIndex(self):
            return XdppParser.RULE_setTerm




    def setTerm(self):

        localctx = XdppParser.SetTermContext(self, self._ctx, self.state)
        self.enterRule(localctx, 8, self.RULE_setTerm)
        try:
            self.state = 151
            self._errHandler.sync(self)
            la_ = self._interp.adaptivePredict(self._input,10,self._ctx)
            if la_ == 1:
                self.enterOuterAlt(localctx, 1)
                self.state = 144
                self.listFile()
                pass

            elif la_ == 2:
                self.enterOuterAlt(localctx, 2)
                self.state = 145
                self.literal()
                pass

            elif la_ == 3:
                self.enterOuterAlt(localctx, 3)
                self.state = 146
                self.match(XdppParser.T__5)
                self.state = 147
                self.setExpression()
                self.state = 148
                self.match(XdppParser.T__6)
                pass

            elif la_ == 4:
                self.enterOuterAlt(localctx, 4)
                self.state = 150
                self.name()
                pass


        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class LiteralContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def item(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.ItemContext)
            else:
                return self.getTypedRuleContext(XdppParser.ItemContext,i)


        def getRuleIndex(self):
            return XdppParser.RULE_literal




    def literal(self):

        localctx = XdppParser.LiteralContext(self, self._ctx, self.state)
        self.enterRule(localctx, 10, self.RULE_literal)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 153
            self.match(XdppParser.T__2)
            self.state = 160
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while (((_la) & ~0x3f) == 0 and ((1 << _la) & -2097152) != 0) or ((((_la - 64)) & ~0x3f) == 0 and ((1 << (_la - 64)) & 50331647) != 0):
                self.state = 154
                self.item()
                self.state = 156
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==8:
                    self.state = 155
                    self.match(XdppParser.T__7)


                self.state = 162
                self._errHandler.sync(self)
                _la = self._input.LA(1)

            self.state = 163
            self.match(XdppParser.T__3)
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ItemContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def address(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.AddressContext)
            else:
                return self.getTypedRuleContext(XdppParser.AddressContext,i)


        def NUMBER(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NUMBER)
            else:
                return self.getToken(XdppParser.NUMBER, i)

        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)


        def getRuleIndex(self):
            return XdppParser.RULE_item




    def item(self):

        localctx = XdppParser.ItemContext(self, self._ctx, self.state)
        self.enterRule(localctx, 12, self.RULE_item)
        self._la = 0 # Token type
        try:
            self.state = 178
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [86, 87]:
                self.enterOuterAlt(localctx, 1)
                self.state = 165
                self.address()
                self.state = 170
                self._errHandler.sync(self)
                token = self._input.LA(1)
                if token in [9]:
                    self.state = 166
                    self.match(XdppParser.T__8)
                    self.state = 167
                    self.match(XdppParser.NUMBER)
                    pass
                elif token in [10]:
                    self.state = 168
                    self.match(XdppParser.T__9)
                    self.state = 169
                    self.address()
                    pass
                elif token in [-1, 4, 7, 8, 11, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 89]:
                    pass
                else:
                    pass
                pass
            elif token in [85]:
                self.enterOuterAlt(localctx, 2)
                self.state = 172
                self.match(XdppParser.NUMBER)
                self.state = 175
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==10:
                    self.state = 173
                    self.match(XdppParser.T__9)
                    self.state = 174
                    self.match(XdppParser.NUMBER)


                pass
            elif token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 89]:
                self.enterOuterAlt(localctx, 3)
                self.state = 177
                self.name()
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class AddressContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def IPV4(self):
            return self.getToken(XdppParser.IPV4, 0)

        def IPV6(self):
            return self.getToken(XdppParser.IPV6, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_address




    def address(self):

        localctx = XdppParser.AddressContext(self, self._ctx, self.state)
        self.enterRule(localctx, 14, self.RULE_address)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 180
            _la = self._input.LA(1)
            if not(_la==86 or _la==87):
                self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ListFileContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def FILE(self):
            return self.getToken(XdppParser.FILE, 0)

        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)

        def listOption(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.ListOptionContext)
            else:
                return self.getTypedRuleContext(XdppParser.ListOptionContext,i)


        def getRuleIndex(self):
            return XdppParser.RULE_listFile




    def listFile(self):

        localctx = XdppParser.ListFileContext(self, self._ctx, self.state)
        self.enterRule(localctx, 16, self.RULE_listFile)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 182
            self.match(XdppParser.FILE)
            self.state = 183
            self.match(XdppParser.STRING)
            self.state = 187
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while ((((_la - 37)) & ~0x3f) == 0 and ((1 << (_la - 37)) & 4398046650369) != 0):
                self.state = 184
                self.listOption()
                self.state = 189
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ListOptionContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser
            self.key = None # Token

        def FIELD(self):
            return self.getToken(XdppParser.FIELD, 0)

        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)

        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def WHERE(self):
            return self.getToken(XdppParser.WHERE, 0)

        def listFilter(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.ListFilterContext)
            else:
                return self.getTypedRuleContext(XdppParser.ListFilterContext,i)


        def AND(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.AND)
            else:
                return self.getToken(XdppParser.AND, i)

        def MIN(self):
            return self.getToken(XdppParser.MIN, 0)

        def LENIENT(self):
            return self.getToken(XdppParser.LENIENT, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_listOption




    def listOption(self):

        localctx = XdppParser.ListOptionContext(self, self._ctx, self.state)
        self.enterRule(localctx, 18, self.RULE_listOption)
        self._la = 0 # Token type
        try:
            self.state = 204
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [37]:
                self.enterOuterAlt(localctx, 1)
                self.state = 190
                self.match(XdppParser.FIELD)
                self.state = 191
                localctx.key = self._input.LT(1)
                _la = self._input.LA(1)
                if not(_la==85 or _la==91):
                    localctx.key = self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                pass
            elif token in [79]:
                self.enterOuterAlt(localctx, 2)
                self.state = 192
                self.match(XdppParser.WHERE)
                self.state = 193
                self.listFilter()
                self.state = 198
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                while _la==24:
                    self.state = 194
                    self.match(XdppParser.AND)
                    self.state = 195
                    self.listFilter()
                    self.state = 200
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)

                pass
            elif token in [54]:
                self.enterOuterAlt(localctx, 3)
                self.state = 201
                self.match(XdppParser.MIN)
                self.state = 202
                self.match(XdppParser.NUMBER)
                pass
            elif token in [50]:
                self.enterOuterAlt(localctx, 4)
                self.state = 203
                self.match(XdppParser.LENIENT)
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ListFilterContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser
            self.key = None # Token

        def comparator(self):
            return self.getTypedRuleContext(XdppParser.ComparatorContext,0)


        def STRING(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.STRING)
            else:
                return self.getToken(XdppParser.STRING, i)

        def NUMBER(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NUMBER)
            else:
                return self.getToken(XdppParser.NUMBER, i)

        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)


        def IPV4(self):
            return self.getToken(XdppParser.IPV4, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_listFilter




    def listFilter(self):

        localctx = XdppParser.ListFilterContext(self, self._ctx, self.state)
        self.enterRule(localctx, 20, self.RULE_listFilter)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 206
            localctx.key = self._input.LT(1)
            _la = self._input.LA(1)
            if not(_la==85 or _la==91):
                localctx.key = self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
            self.state = 207
            self.comparator()
            self.state = 214
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [91]:
                self.state = 208
                self.match(XdppParser.STRING)
                pass
            elif token in [10, 85, 86]:
                self.state = 210
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==10:
                    self.state = 209
                    self.match(XdppParser.T__9)


                self.state = 212
                _la = self._input.LA(1)
                if not(_la==85 or _la==86):
                    self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                pass
            elif token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 89]:
                self.state = 213
                self.name()
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ConditionContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def conjunction(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.ConjunctionContext)
            else:
                return self.getTypedRuleContext(XdppParser.ConjunctionContext,i)


        def OR(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.OR)
            else:
                return self.getToken(XdppParser.OR, i)

        def getRuleIndex(self):
            return XdppParser.RULE_condition




    def condition(self):

        localctx = XdppParser.ConditionContext(self, self._ctx, self.state)
        self.enterRule(localctx, 22, self.RULE_condition)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 216
            self.conjunction()
            self.state = 221
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while _la==58:
                self.state = 217
                self.match(XdppParser.OR)
                self.state = 218
                self.conjunction()
                self.state = 223
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ConjunctionContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def negation(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.NegationContext)
            else:
                return self.getTypedRuleContext(XdppParser.NegationContext,i)


        def AND(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.AND)
            else:
                return self.getToken(XdppParser.AND, i)

        def getRuleIndex(self):
            return XdppParser.RULE_conjunction




    def conjunction(self):

        localctx = XdppParser.ConjunctionContext(self, self._ctx, self.state)
        self.enterRule(localctx, 24, self.RULE_conjunction)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 224
            self.negation()
            self.state = 229
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while _la==24:
                self.state = 225
                self.match(XdppParser.AND)
                self.state = 226
                self.negation()
                self.state = 231
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class NegationContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def comparison(self):
            return self.getTypedRuleContext(XdppParser.ComparisonContext,0)


        def condition(self):
            return self.getTypedRuleContext(XdppParser.ConditionContext,0)


        def NOT(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NOT)
            else:
                return self.getToken(XdppParser.NOT, i)

        def getRuleIndex(self):
            return XdppParser.RULE_negation




    def negation(self):

        localctx = XdppParser.NegationContext(self, self._ctx, self.state)
        self.enterRule(localctx, 26, self.RULE_negation)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 235
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while _la==56:
                self.state = 232
                self.match(XdppParser.NOT)
                self.state = 237
                self._errHandler.sync(self)
                _la = self._input.LA(1)

            self.state = 243
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 89, 90]:
                self.state = 238
                self.comparison()
                pass
            elif token in [6]:
                self.state = 239
                self.match(XdppParser.T__5)
                self.state = 240
                self.condition()
                self.state = 241
                self.match(XdppParser.T__6)
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ComparisonContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser


        def getRuleIndex(self):
            return XdppParser.RULE_comparison

     
        def copyFrom(self, ctx:ParserRuleContext):
            super().copyFrom(ctx)



    class FragmentTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def FRAGMENT(self):
            return self.getToken(XdppParser.FRAGMENT, 0)
        def FIRST(self):
            return self.getToken(XdppParser.FIRST, 0)
        def LATER(self):
            return self.getToken(XdppParser.LATER, 0)


    class MemberTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.subject = None # OperandContext
            self.copyFrom(ctx)

        def IN(self):
            return self.getToken(XdppParser.IN, 0)
        def operand(self):
            return self.getTypedRuleContext(XdppParser.OperandContext,0)

        def literal(self):
            return self.getTypedRuleContext(XdppParser.LiteralContext,0)

        def item(self):
            return self.getTypedRuleContext(XdppParser.ItemContext,0)

        def NOT(self):
            return self.getToken(XdppParser.NOT, 0)


    class FlagsTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.subject = None # OperandContext
            self.copyFrom(ctx)

        def HAS(self):
            return self.getToken(XdppParser.HAS, 0)
        def flags(self):
            return self.getTypedRuleContext(XdppParser.FlagsContext,0)

        def operand(self):
            return self.getTypedRuleContext(XdppParser.OperandContext,0)



    class PayloadTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def PAYLOAD(self):
            return self.getToken(XdppParser.PAYLOAD, 0)
        def AT(self):
            return self.getToken(XdppParser.AT, 0)
        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)
        def comparator(self):
            return self.getTypedRuleContext(XdppParser.ComparatorContext,0)

        def data(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.DataContext)
            else:
                return self.getTypedRuleContext(XdppParser.DataContext,i)

        def MASK(self):
            return self.getToken(XdppParser.MASK, 0)


    class WordTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.subject = None # OperandContext
            self.copyFrom(ctx)

        def operand(self):
            return self.getTypedRuleContext(XdppParser.OperandContext,0)



    class SearchTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def PAYLOAD(self):
            return self.getToken(XdppParser.PAYLOAD, 0)
        def CONTAINS(self):
            return self.getToken(XdppParser.CONTAINS, 0)
        def data(self):
            return self.getTypedRuleContext(XdppParser.DataContext,0)

        def NOCASE(self):
            return self.getToken(XdppParser.NOCASE, 0)
        def WITHIN(self):
            return self.getToken(XdppParser.WITHIN, 0)
        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)


    class ValueTestContext(ComparisonContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ComparisonContext
            super().__init__(parser)
            self.subject = None # OperandContext
            self.copyFrom(ctx)

        def comparator(self):
            return self.getTypedRuleContext(XdppParser.ComparatorContext,0)

        def item(self):
            return self.getTypedRuleContext(XdppParser.ItemContext,0)

        def operand(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.OperandContext)
            else:
                return self.getTypedRuleContext(XdppParser.OperandContext,i)




    def comparison(self):

        localctx = XdppParser.ComparisonContext(self, self._ctx, self.state)
        self.enterRule(localctx, 28, self.RULE_comparison)
        self._la = 0 # Token type
        try:
            self.state = 295
            self._errHandler.sync(self)
            la_ = self._interp.adaptivePredict(self._input,32,self._ctx)
            if la_ == 1:
                localctx = XdppParser.PayloadTestContext(self, localctx)
                self.enterOuterAlt(localctx, 1)
                self.state = 245
                self.match(XdppParser.PAYLOAD)
                self.state = 246
                self.match(XdppParser.AT)
                self.state = 247
                self.match(XdppParser.NUMBER)
                self.state = 248
                self.comparator()
                self.state = 249
                self.data()
                self.state = 252
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==53:
                    self.state = 250
                    self.match(XdppParser.MASK)
                    self.state = 251
                    self.data()


                pass

            elif la_ == 2:
                localctx = XdppParser.SearchTestContext(self, localctx)
                self.enterOuterAlt(localctx, 2)
                self.state = 254
                self.match(XdppParser.PAYLOAD)
                self.state = 255
                self.match(XdppParser.CONTAINS)
                self.state = 256
                self.data()
                self.state = 267
                self._errHandler.sync(self)
                token = self._input.LA(1)
                if token in [82]:
                    self.state = 257
                    self.match(XdppParser.NOCASE)
                    self.state = 260
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)
                    if _la==83:
                        self.state = 258
                        self.match(XdppParser.WITHIN)
                        self.state = 259
                        self.match(XdppParser.NUMBER)


                    pass
                elif token in [83]:
                    self.state = 262
                    self.match(XdppParser.WITHIN)
                    self.state = 263
                    self.match(XdppParser.NUMBER)
                    self.state = 265
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)
                    if _la==82:
                        self.state = 264
                        self.match(XdppParser.NOCASE)


                    pass
                elif token in [-1, 7, 24, 25, 33, 35, 48, 51, 52, 57, 58, 59, 67, 69, 74, 76, 77]:
                    pass
                else:
                    pass
                pass

            elif la_ == 3:
                localctx = XdppParser.FragmentTestContext(self, localctx)
                self.enterOuterAlt(localctx, 3)
                self.state = 269
                self.match(XdppParser.FRAGMENT)
                self.state = 270
                _la = self._input.LA(1)
                if not(_la==39 or _la==49):
                    self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                pass

            elif la_ == 4:
                localctx = XdppParser.ValueTestContext(self, localctx)
                self.enterOuterAlt(localctx, 4)
                self.state = 271
                localctx.subject = self.operand()
                self.state = 272
                self.comparator()
                self.state = 273
                self.item()
                self.state = 278
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                while _la==11:
                    self.state = 274
                    self.match(XdppParser.T__10)
                    self.state = 275
                    self.operand()
                    self.state = 280
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)

                pass

            elif la_ == 5:
                localctx = XdppParser.MemberTestContext(self, localctx)
                self.enterOuterAlt(localctx, 5)
                self.state = 281
                localctx.subject = self.operand()
                self.state = 283
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==56:
                    self.state = 282
                    self.match(XdppParser.NOT)


                self.state = 285
                self.match(XdppParser.IN)
                self.state = 288
                self._errHandler.sync(self)
                token = self._input.LA(1)
                if token in [3]:
                    self.state = 286
                    self.literal()
                    pass
                elif token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 89]:
                    self.state = 287
                    self.item()
                    pass
                else:
                    raise NoViableAltException(self)

                pass

            elif la_ == 6:
                localctx = XdppParser.FlagsTestContext(self, localctx)
                self.enterOuterAlt(localctx, 6)
                self.state = 290
                localctx.subject = self.operand()
                self.state = 291
                self.match(XdppParser.HAS)
                self.state = 292
                self.flags()
                pass

            elif la_ == 7:
                localctx = XdppParser.WordTestContext(self, localctx)
                self.enterOuterAlt(localctx, 7)
                self.state = 294
                localctx.subject = self.operand()
                pass


        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ComparatorContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser


        def getRuleIndex(self):
            return XdppParser.RULE_comparator




    def comparator(self):

        localctx = XdppParser.ComparatorContext(self, self._ctx, self.state)
        self.enterRule(localctx, 30, self.RULE_comparator)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 297
            _la = self._input.LA(1)
            if not((((_la) & ~0x3f) == 0 and ((1 << _la) & 258048) != 0)):
                self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class OperandContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def DOTTED_NAME(self):
            return self.getToken(XdppParser.DOTTED_NAME, 0)

        def word(self):
            return self.getTypedRuleContext(XdppParser.WordContext,0)


        def getRuleIndex(self):
            return XdppParser.RULE_operand




    def operand(self):

        localctx = XdppParser.OperandContext(self, self._ctx, self.state)
        self.enterRule(localctx, 32, self.RULE_operand)
        try:
            self.state = 301
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [90]:
                self.enterOuterAlt(localctx, 1)
                self.state = 299
                self.match(XdppParser.DOTTED_NAME)
                pass
            elif token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 89]:
                self.enterOuterAlt(localctx, 2)
                self.state = 300
                self.word()
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class FlagsContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def name(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.NameContext)
            else:
                return self.getTypedRuleContext(XdppParser.NameContext,i)


        def getRuleIndex(self):
            return XdppParser.RULE_flags




    def flags(self):

        localctx = XdppParser.FlagsContext(self, self._ctx, self.state)
        self.enterRule(localctx, 34, self.RULE_flags)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 303
            self.name()
            self.state = 308
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while _la==11:
                self.state = 304
                self.match(XdppParser.T__10)
                self.state = 305
                self.name()
                self.state = 310
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class DataContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)

        def HEX(self):
            return self.getToken(XdppParser.HEX, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_data




    def data(self):

        localctx = XdppParser.DataContext(self, self._ctx, self.state)
        self.enterRule(localctx, 36, self.RULE_data)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 312
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            if _la==44:
                self.state = 311
                self.match(XdppParser.HEX)


            self.state = 314
            self.match(XdppParser.STRING)
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class ActionContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser


        def getRuleIndex(self):
            return XdppParser.RULE_action

     
        def copyFrom(self, ctx:ParserRuleContext):
            super().copyFrom(ctx)



    class SteerActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def STEER(self):
            return self.getToken(XdppParser.STEER, 0)
        def CPUS(self):
            return self.getToken(XdppParser.CPUS, 0)
        def literal(self):
            return self.getTypedRuleContext(XdppParser.LiteralContext,0)

        def BY(self):
            return self.getToken(XdppParser.BY, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def QUEUE(self):
            return self.getToken(XdppParser.QUEUE, 0)
        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)


    class PlainActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def PASS(self):
            return self.getToken(XdppParser.PASS, 0)
        def DROP(self):
            return self.getToken(XdppParser.DROP, 0)
        def COUNT(self):
            return self.getToken(XdppParser.COUNT, 0)


    class RedirectActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def REDIRECT(self):
            return self.getToken(XdppParser.REDIRECT, 0)
        def STRING(self):
            return self.getToken(XdppParser.STRING, 0)


    class ProxyActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.mss = None # Token
            self.wscale = None # Token
            self.copyFrom(ctx)

        def SYNPROXY(self):
            return self.getToken(XdppParser.SYNPROXY, 0)
        def MSS(self):
            return self.getToken(XdppParser.MSS, 0)
        def WSCALE(self):
            return self.getToken(XdppParser.WSCALE, 0)
        def NUMBER(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NUMBER)
            else:
                return self.getToken(XdppParser.NUMBER, i)


    class CookieActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.sample = None # AmountContext
            self.hold = None # AmountContext
            self.copyFrom(ctx)

        def SYNCOOKIE(self):
            return self.getToken(XdppParser.SYNCOOKIE, 0)
        def ALWAYS(self):
            return self.getToken(XdppParser.ALWAYS, 0)
        def SAMPLE(self):
            return self.getToken(XdppParser.SAMPLE, 0)
        def HOLD(self):
            return self.getToken(XdppParser.HOLD, 0)
        def amount(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.AmountContext)
            else:
                return self.getTypedRuleContext(XdppParser.AmountContext,i)



    class RememberActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def FOR(self):
            return self.getToken(XdppParser.FOR, 0)
        def amount(self):
            return self.getTypedRuleContext(XdppParser.AmountContext,0)

        def BAN(self):
            return self.getToken(XdppParser.BAN, 0)
        def ADMIT(self):
            return self.getToken(XdppParser.ADMIT, 0)


    class BalanceActionContext(ActionContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.ActionContext
            super().__init__(parser)
            self.kind = None # Token
            self.option = None # Token
            self.copyFrom(ctx)

        def BALANCE(self):
            return self.getToken(XdppParser.BALANCE, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def VIA(self):
            return self.getToken(XdppParser.VIA, 0)
        def NAME(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NAME)
            else:
                return self.getToken(XdppParser.NAME, i)
        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)
        def item(self):
            return self.getTypedRuleContext(XdppParser.ItemContext,0)




    def action(self):

        localctx = XdppParser.ActionContext(self, self._ctx, self.state)
        self.enterRule(localctx, 38, self.RULE_action)
        self._la = 0 # Token type
        try:
            self.state = 375
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [31, 34, 60]:
                localctx = XdppParser.PlainActionContext(self, localctx)
                self.enterOuterAlt(localctx, 1)
                self.state = 316
                _la = self._input.LA(1)
                if not((((_la) & ~0x3f) == 0 and ((1 << _la) & 1152921523934199808) != 0)):
                    self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                pass
            elif token in [22, 28]:
                localctx = XdppParser.RememberActionContext(self, localctx)
                self.enterOuterAlt(localctx, 2)
                self.state = 317
                _la = self._input.LA(1)
                if not(_la==22 or _la==28):
                    self._errHandler.recoverInline(self)
                else:
                    self._errHandler.reportMatch(self)
                    self.consume()
                self.state = 318
                self.name()
                self.state = 319
                self.match(XdppParser.FOR)
                self.state = 320
                self.amount()
                pass
            elif token in [72]:
                localctx = XdppParser.CookieActionContext(self, localctx)
                self.enterOuterAlt(localctx, 3)
                self.state = 322
                self.match(XdppParser.SYNCOOKIE)
                self.state = 332
                self._errHandler.sync(self)
                token = self._input.LA(1)
                if token in [23]:
                    self.state = 323
                    self.match(XdppParser.ALWAYS)
                    pass
                elif token in [-1, 25, 33, 35, 45, 46, 48, 51, 52, 57, 59, 67, 68, 69, 74, 76, 77]:
                    self.state = 326
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)
                    if _la==68:
                        self.state = 324
                        self.match(XdppParser.SAMPLE)
                        self.state = 325
                        localctx.sample = self.amount()


                    self.state = 330
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)
                    if _la==45:
                        self.state = 328
                        self.match(XdppParser.HOLD)
                        self.state = 329
                        localctx.hold = self.amount()


                    pass
                else:
                    raise NoViableAltException(self)

                pass
            elif token in [73]:
                localctx = XdppParser.ProxyActionContext(self, localctx)
                self.enterOuterAlt(localctx, 4)
                self.state = 334
                self.match(XdppParser.SYNPROXY)
                self.state = 347
                self._errHandler.sync(self)
                token = self._input.LA(1)
                if token in [55]:
                    self.state = 335
                    self.match(XdppParser.MSS)
                    self.state = 336
                    localctx.mss = self.match(XdppParser.NUMBER)
                    self.state = 339
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)
                    if _la==80:
                        self.state = 337
                        self.match(XdppParser.WSCALE)
                        self.state = 338
                        localctx.wscale = self.match(XdppParser.NUMBER)


                    pass
                elif token in [80]:
                    self.state = 341
                    self.match(XdppParser.WSCALE)
                    self.state = 342
                    localctx.wscale = self.match(XdppParser.NUMBER)
                    self.state = 345
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)
                    if _la==55:
                        self.state = 343
                        self.match(XdppParser.MSS)
                        self.state = 344
                        localctx.mss = self.match(XdppParser.NUMBER)


                    pass
                elif token in [-1, 25, 33, 35, 46, 48, 51, 52, 57, 59, 67, 69, 74, 76, 77]:
                    pass
                else:
                    pass
                pass
            elif token in [71]:
                localctx = XdppParser.SteerActionContext(self, localctx)
                self.enterOuterAlt(localctx, 5)
                self.state = 349
                self.match(XdppParser.STEER)
                self.state = 350
                self.match(XdppParser.CPUS)
                self.state = 351
                self.literal()
                self.state = 354
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==30:
                    self.state = 352
                    self.match(XdppParser.BY)
                    self.state = 353
                    self.name()


                self.state = 358
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==64:
                    self.state = 356
                    self.match(XdppParser.QUEUE)
                    self.state = 357
                    self.match(XdppParser.NUMBER)


                pass
            elif token in [65]:
                localctx = XdppParser.RedirectActionContext(self, localctx)
                self.enterOuterAlt(localctx, 6)
                self.state = 360
                self.match(XdppParser.REDIRECT)
                self.state = 361
                self.match(XdppParser.STRING)
                pass
            elif token in [27]:
                localctx = XdppParser.BalanceActionContext(self, localctx)
                self.enterOuterAlt(localctx, 7)
                self.state = 362
                self.match(XdppParser.BALANCE)
                self.state = 363
                self.name()
                self.state = 373
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==84:
                    self.state = 364
                    self.match(XdppParser.VIA)
                    self.state = 365
                    localctx.kind = self.match(XdppParser.NAME)
                    self.state = 367
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)
                    if _la==85:
                        self.state = 366
                        self.match(XdppParser.NUMBER)


                    self.state = 371
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)
                    if _la==89:
                        self.state = 369
                        localctx.option = self.match(XdppParser.NAME)
                        self.state = 370
                        self.item()




                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class MeterContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser
            self.rate = None # AmountContext
            self.period = None # NameContext
            self.burst = None # AmountContext
            self.window = None # AmountContext

        def amount(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.AmountContext)
            else:
                return self.getTypedRuleContext(XdppParser.AmountContext,i)


        def PORTS(self):
            return self.getToken(XdppParser.PORTS, 0)

        def IN(self):
            return self.getToken(XdppParser.IN, 0)

        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)


        def PER(self):
            return self.getToken(XdppParser.PER, 0)

        def meterKey(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.MeterKeyContext)
            else:
                return self.getTypedRuleContext(XdppParser.MeterKeyContext,i)


        def TRACK(self):
            return self.getToken(XdppParser.TRACK, 0)

        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def BURST(self):
            return self.getToken(XdppParser.BURST, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_meter




    def meter(self):

        localctx = XdppParser.MeterContext(self, self._ctx, self.state)
        self.enterRule(localctx, 40, self.RULE_meter)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 377
            localctx.rate = self.amount()
            self.state = 387
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [9]:
                self.state = 378
                self.match(XdppParser.T__8)
                self.state = 379
                localctx.period = self.name()
                self.state = 382
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==29:
                    self.state = 380
                    self.match(XdppParser.BURST)
                    self.state = 381
                    localctx.burst = self.amount()


                pass
            elif token in [63]:
                self.state = 384
                self.match(XdppParser.PORTS)
                self.state = 385
                self.match(XdppParser.IN)
                self.state = 386
                localctx.window = self.amount()
                pass
            else:
                raise NoViableAltException(self)

            self.state = 398
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            if _la==62:
                self.state = 389
                self.match(XdppParser.PER)
                self.state = 390
                self.meterKey()
                self.state = 395
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                while _la==8:
                    self.state = 391
                    self.match(XdppParser.T__7)
                    self.state = 392
                    self.meterKey()
                    self.state = 397
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)



            self.state = 402
            self._errHandler.sync(self)
            la_ = self._interp.adaptivePredict(self._input,52,self._ctx)
            if la_ == 1:
                self.state = 400
                self.match(XdppParser.TRACK)
                self.state = 401
                self.match(XdppParser.NUMBER)


        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class MeterKeyContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)


        def NUMBER(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NUMBER)
            else:
                return self.getToken(XdppParser.NUMBER, i)

        def getRuleIndex(self):
            return XdppParser.RULE_meterKey




    def meterKey(self):

        localctx = XdppParser.MeterKeyContext(self, self._ctx, self.state)
        self.enterRule(localctx, 42, self.RULE_meterKey)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 404
            self.name()
            self.state = 411
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            if _la==9:
                self.state = 405
                self.match(XdppParser.T__8)
                self.state = 406
                self.match(XdppParser.NUMBER)
                self.state = 409
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==9:
                    self.state = 407
                    self.match(XdppParser.T__8)
                    self.state = 408
                    self.match(XdppParser.NUMBER)




        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class AmountContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def QUANTITY(self):
            return self.getToken(XdppParser.QUANTITY, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_amount




    def amount(self):

        localctx = XdppParser.AmountContext(self, self._ctx, self.state)
        self.enterRule(localctx, 44, self.RULE_amount)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 413
            _la = self._input.LA(1)
            if not(_la==85 or _la==88):
                self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class VerdictContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def PASS(self):
            return self.getToken(XdppParser.PASS, 0)

        def DROP(self):
            return self.getToken(XdppParser.DROP, 0)

        def FORWARD(self):
            return self.getToken(XdppParser.FORWARD, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_verdict




    def verdict(self):

        localctx = XdppParser.VerdictContext(self, self._ctx, self.state)
        self.enterRule(localctx, 46, self.RULE_verdict)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 415
            _la = self._input.LA(1)
            if not((((_la) & ~0x3f) == 0 and ((1 << _la) & 1152923720809971712) != 0)):
                self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class StepContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser


        def getRuleIndex(self):
            return XdppParser.RULE_step

     
        def copyFrom(self, ctx:ParserRuleContext):
            super().copyFrom(ctx)



    class AddStepContext(StepContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StepContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def ADD(self):
            return self.getToken(XdppParser.ADD, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)

        def item(self):
            return self.getTypedRuleContext(XdppParser.ItemContext,0)

        def FOR(self):
            return self.getToken(XdppParser.FOR, 0)
        def amount(self):
            return self.getTypedRuleContext(XdppParser.AmountContext,0)



    class ExpectStepContext(StepContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StepContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def packet(self):
            return self.getTypedRuleContext(XdppParser.PacketContext,0)

        def verdict(self):
            return self.getTypedRuleContext(XdppParser.VerdictContext,0)

        def TIMES(self):
            return self.getToken(XdppParser.TIMES, 0)
        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)
        def BY(self):
            return self.getToken(XdppParser.BY, 0)
        def name(self):
            return self.getTypedRuleContext(XdppParser.NameContext,0)



    class WaitStepContext(StepContext):

        def __init__(self, parser, ctx:ParserRuleContext): # actually a XdppParser.StepContext
            super().__init__(parser)
            self.copyFrom(ctx)

        def WAIT(self):
            return self.getToken(XdppParser.WAIT, 0)
        def amount(self):
            return self.getTypedRuleContext(XdppParser.AmountContext,0)




    def step(self):

        localctx = XdppParser.StepContext(self, self._ctx, self.state)
        self.enterRule(localctx, 48, self.RULE_step)
        self._la = 0 # Token type
        try:
            self.state = 437
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [21]:
                localctx = XdppParser.AddStepContext(self, localctx)
                self.enterOuterAlt(localctx, 1)
                self.state = 417
                self.match(XdppParser.ADD)
                self.state = 418
                self.name()
                self.state = 419
                self.item()
                self.state = 422
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==40:
                    self.state = 420
                    self.match(XdppParser.FOR)
                    self.state = 421
                    self.amount()


                pass
            elif token in [78]:
                localctx = XdppParser.WaitStepContext(self, localctx)
                self.enterOuterAlt(localctx, 2)
                self.state = 424
                self.match(XdppParser.WAIT)
                self.state = 425
                self.amount()
                pass
            elif token in [85, 89]:
                localctx = XdppParser.ExpectStepContext(self, localctx)
                self.enterOuterAlt(localctx, 3)
                self.state = 426
                self.packet()
                self.state = 429
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==75:
                    self.state = 427
                    self.match(XdppParser.TIMES)
                    self.state = 428
                    self.match(XdppParser.NUMBER)


                self.state = 431
                self.match(XdppParser.T__17)
                self.state = 432
                self.verdict()
                self.state = 435
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                if _la==30:
                    self.state = 433
                    self.match(XdppParser.BY)
                    self.state = 434
                    self.name()


                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class PacketContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser
            self.protocol = None # Token

        def endpoint(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.EndpointContext)
            else:
                return self.getTypedRuleContext(XdppParser.EndpointContext,i)


        def NAME(self):
            return self.getToken(XdppParser.NAME, 0)

        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def detail(self, i:int=None):
            if i is None:
                return self.getTypedRuleContexts(XdppParser.DetailContext)
            else:
                return self.getTypedRuleContext(XdppParser.DetailContext,i)


        def getRuleIndex(self):
            return XdppParser.RULE_packet




    def packet(self):

        localctx = XdppParser.PacketContext(self, self._ctx, self.state)
        self.enterRule(localctx, 50, self.RULE_packet)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 439
            localctx.protocol = self._input.LT(1)
            _la = self._input.LA(1)
            if not(_la==85 or _la==89):
                localctx.protocol = self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
            self.state = 440
            self.endpoint()
            self.state = 441
            self.match(XdppParser.T__15)
            self.state = 442
            self.endpoint()
            self.state = 446
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            while ((((_la - 39)) & ~0x3f) == 0 and ((1 << (_la - 39)) & 1196268722390025) != 0):
                self.state = 443
                self.detail()
                self.state = 448
                self._errHandler.sync(self)
                _la = self._input.LA(1)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class EndpointContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def address(self):
            return self.getTypedRuleContext(XdppParser.AddressContext,0)


        def IPV6(self):
            return self.getToken(XdppParser.IPV6, 0)

        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_endpoint




    def endpoint(self):

        localctx = XdppParser.EndpointContext(self, self._ctx, self.state)
        self.enterRule(localctx, 52, self.RULE_endpoint)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 453
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [86, 87]:
                self.state = 449
                self.address()
                pass
            elif token in [19]:
                self.state = 450
                self.match(XdppParser.T__18)
                self.state = 451
                self.match(XdppParser.IPV6)
                self.state = 452
                self.match(XdppParser.T__19)
                pass
            else:
                raise NoViableAltException(self)

            self.state = 457
            self._errHandler.sync(self)
            _la = self._input.LA(1)
            if _la==2:
                self.state = 455
                self.match(XdppParser.T__1)
                self.state = 456
                self.match(XdppParser.NUMBER)


        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class DetailContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def PAYLOAD(self):
            return self.getToken(XdppParser.PAYLOAD, 0)

        def data(self):
            return self.getTypedRuleContext(XdppParser.DataContext,0)


        def NUMBER(self):
            return self.getToken(XdppParser.NUMBER, 0)

        def MSS(self):
            return self.getToken(XdppParser.MSS, 0)

        def REDIRECT(self):
            return self.getToken(XdppParser.REDIRECT, 0)

        def FRAGMENT(self):
            return self.getToken(XdppParser.FRAGMENT, 0)

        def FIRST(self):
            return self.getToken(XdppParser.FIRST, 0)

        def LATER(self):
            return self.getToken(XdppParser.LATER, 0)

        def NAME(self, i:int=None):
            if i is None:
                return self.getTokens(XdppParser.NAME)
            else:
                return self.getToken(XdppParser.NAME, i)

        def getRuleIndex(self):
            return XdppParser.RULE_detail




    def detail(self):

        localctx = XdppParser.DetailContext(self, self._ctx, self.state)
        self.enterRule(localctx, 54, self.RULE_detail)
        self._la = 0 # Token type
        try:
            self.state = 475
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [61]:
                self.enterOuterAlt(localctx, 1)
                self.state = 459
                self.match(XdppParser.PAYLOAD)
                self.state = 460
                self.data()
                pass
            elif token in [85]:
                self.enterOuterAlt(localctx, 2)
                self.state = 461
                self.match(XdppParser.NUMBER)
                pass
            elif token in [55]:
                self.enterOuterAlt(localctx, 3)
                self.state = 462
                self.match(XdppParser.MSS)
                pass
            elif token in [65]:
                self.enterOuterAlt(localctx, 4)
                self.state = 463
                self.match(XdppParser.REDIRECT)
                pass
            elif token in [42]:
                self.enterOuterAlt(localctx, 5)
                self.state = 464
                self.match(XdppParser.FRAGMENT)
                pass
            elif token in [39]:
                self.enterOuterAlt(localctx, 6)
                self.state = 465
                self.match(XdppParser.FIRST)
                pass
            elif token in [49]:
                self.enterOuterAlt(localctx, 7)
                self.state = 466
                self.match(XdppParser.LATER)
                pass
            elif token in [89]:
                self.enterOuterAlt(localctx, 8)
                self.state = 467
                self.match(XdppParser.NAME)
                self.state = 472
                self._errHandler.sync(self)
                _la = self._input.LA(1)
                while _la==11:
                    self.state = 468
                    self.match(XdppParser.T__10)
                    self.state = 469
                    self.match(XdppParser.NAME)
                    self.state = 474
                    self._errHandler.sync(self)
                    _la = self._input.LA(1)

                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class NameContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def word(self):
            return self.getTypedRuleContext(XdppParser.WordContext,0)


        def NOT(self):
            return self.getToken(XdppParser.NOT, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_name




    def name(self):

        localctx = XdppParser.NameContext(self, self._ctx, self.state)
        self.enterRule(localctx, 56, self.RULE_name)
        try:
            self.state = 479
            self._errHandler.sync(self)
            token = self._input.LA(1)
            if token in [21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 89]:
                self.enterOuterAlt(localctx, 1)
                self.state = 477
                self.word()
                pass
            elif token in [56]:
                self.enterOuterAlt(localctx, 2)
                self.state = 478
                self.match(XdppParser.NOT)
                pass
            else:
                raise NoViableAltException(self)

        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx


    class WordContext(ParserRuleContext):
        __slots__ = 'parser'

        def __init__(self, parser, parent:ParserRuleContext=None, invokingState:int=-1):
            super().__init__(parent, invokingState)
            self.parser = parser

        def NAME(self):
            return self.getToken(XdppParser.NAME, 0)

        def ADD(self):
            return self.getToken(XdppParser.ADD, 0)

        def ADMIT(self):
            return self.getToken(XdppParser.ADMIT, 0)

        def ALWAYS(self):
            return self.getToken(XdppParser.ALWAYS, 0)

        def AND(self):
            return self.getToken(XdppParser.AND, 0)

        def ASSERT(self):
            return self.getToken(XdppParser.ASSERT, 0)

        def AT(self):
            return self.getToken(XdppParser.AT, 0)

        def BALANCE(self):
            return self.getToken(XdppParser.BALANCE, 0)

        def BAN(self):
            return self.getToken(XdppParser.BAN, 0)

        def BURST(self):
            return self.getToken(XdppParser.BURST, 0)

        def BY(self):
            return self.getToken(XdppParser.BY, 0)

        def COUNT(self):
            return self.getToken(XdppParser.COUNT, 0)

        def CPUS(self):
            return self.getToken(XdppParser.CPUS, 0)

        def DEFAULT(self):
            return self.getToken(XdppParser.DEFAULT, 0)

        def DROP(self):
            return self.getToken(XdppParser.DROP, 0)

        def DYNAMIC(self):
            return self.getToken(XdppParser.DYNAMIC, 0)

        def EXCEPT(self):
            return self.getToken(XdppParser.EXCEPT, 0)

        def FIELD(self):
            return self.getToken(XdppParser.FIELD, 0)

        def FILE(self):
            return self.getToken(XdppParser.FILE, 0)

        def FIRST(self):
            return self.getToken(XdppParser.FIRST, 0)

        def FOR(self):
            return self.getToken(XdppParser.FOR, 0)

        def FORWARD(self):
            return self.getToken(XdppParser.FORWARD, 0)

        def FRAGMENT(self):
            return self.getToken(XdppParser.FRAGMENT, 0)

        def HAS(self):
            return self.getToken(XdppParser.HAS, 0)

        def HEX(self):
            return self.getToken(XdppParser.HEX, 0)

        def HOLD(self):
            return self.getToken(XdppParser.HOLD, 0)

        def IF(self):
            return self.getToken(XdppParser.IF, 0)

        def IN(self):
            return self.getToken(XdppParser.IN, 0)

        def INCLUDE(self):
            return self.getToken(XdppParser.INCLUDE, 0)

        def LATER(self):
            return self.getToken(XdppParser.LATER, 0)

        def LENIENT(self):
            return self.getToken(XdppParser.LENIENT, 0)

        def LET(self):
            return self.getToken(XdppParser.LET, 0)

        def LOG(self):
            return self.getToken(XdppParser.LOG, 0)

        def MASK(self):
            return self.getToken(XdppParser.MASK, 0)

        def MIN(self):
            return self.getToken(XdppParser.MIN, 0)

        def MSS(self):
            return self.getToken(XdppParser.MSS, 0)

        def NOTRACK(self):
            return self.getToken(XdppParser.NOTRACK, 0)

        def OR(self):
            return self.getToken(XdppParser.OR, 0)

        def OVER(self):
            return self.getToken(XdppParser.OVER, 0)

        def PASS(self):
            return self.getToken(XdppParser.PASS, 0)

        def PAYLOAD(self):
            return self.getToken(XdppParser.PAYLOAD, 0)

        def PER(self):
            return self.getToken(XdppParser.PER, 0)

        def PORTS(self):
            return self.getToken(XdppParser.PORTS, 0)

        def QUEUE(self):
            return self.getToken(XdppParser.QUEUE, 0)

        def REDIRECT(self):
            return self.getToken(XdppParser.REDIRECT, 0)

        def REPLIES(self):
            return self.getToken(XdppParser.REPLIES, 0)

        def RULE(self):
            return self.getToken(XdppParser.RULE, 0)

        def SAMPLE(self):
            return self.getToken(XdppParser.SAMPLE, 0)

        def SET(self):
            return self.getToken(XdppParser.SET, 0)

        def SIZE(self):
            return self.getToken(XdppParser.SIZE, 0)

        def STEER(self):
            return self.getToken(XdppParser.STEER, 0)

        def SYNCOOKIE(self):
            return self.getToken(XdppParser.SYNCOOKIE, 0)

        def SYNPROXY(self):
            return self.getToken(XdppParser.SYNPROXY, 0)

        def TEST(self):
            return self.getToken(XdppParser.TEST, 0)

        def TIMES(self):
            return self.getToken(XdppParser.TIMES, 0)

        def TRACK(self):
            return self.getToken(XdppParser.TRACK, 0)

        def UNDER(self):
            return self.getToken(XdppParser.UNDER, 0)

        def WAIT(self):
            return self.getToken(XdppParser.WAIT, 0)

        def WHERE(self):
            return self.getToken(XdppParser.WHERE, 0)

        def WSCALE(self):
            return self.getToken(XdppParser.WSCALE, 0)

        def CONTAINS(self):
            return self.getToken(XdppParser.CONTAINS, 0)

        def NOCASE(self):
            return self.getToken(XdppParser.NOCASE, 0)

        def WITHIN(self):
            return self.getToken(XdppParser.WITHIN, 0)

        def VIA(self):
            return self.getToken(XdppParser.VIA, 0)

        def getRuleIndex(self):
            return XdppParser.RULE_word




    def word(self):

        localctx = XdppParser.WordContext(self, self._ctx, self.state)
        self.enterRule(localctx, 58, self.RULE_word)
        self._la = 0 # Token type
        try:
            self.enterOuterAlt(localctx, 1)
            self.state = 481
            _la = self._input.LA(1)
            if not((((_la) & ~0x3f) == 0 and ((1 << _la) & -72057594040025088) != 0) or ((((_la - 64)) & ~0x3f) == 0 and ((1 << (_la - 64)) & 35651583) != 0)):
                self._errHandler.recoverInline(self)
            else:
                self._errHandler.reportMatch(self)
                self.consume()
        except RecognitionException as re:
            localctx.exception = re
            self._errHandler.reportError(self, re)
            self._errHandler.recover(self, re)
        finally:
            self.exitRule()
        return localctx





