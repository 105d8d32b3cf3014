@echo off
rem Stops and removes the driver that install.cmd has installed. Run it elevated.
setlocal
set "installed=%SystemRoot%\System32\drivers\branchfuzz-bts.sys"

sc stop branchfuzz-bts >nul 2>nul
sc delete branchfuzz-bts >nul 2>nul
if exist "%installed%" del "%installed%" 2>nul
if exist "%installed%" (
    echo error: cannot remove the driver. End every agent, and run this from an elevated prompt.
    exit /b 2
)
echo The driver is removed.
exit /b 0
